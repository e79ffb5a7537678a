import unittest

from airport.board import at_gate, going_to
from airport.flights import make_flight

FLIGHTS = [make_flight("XA1", "Oslo", 4), make_flight("XB2", "Rome", 7)]


class FlightBoardTest(unittest.TestCase):
    def test_at_gate(self):
        self.assertEqual(at_gate(FLIGHTS, 7), ["XB2"])

    def test_going_to(self):
        self.assertEqual(going_to(FLIGHTS, "Oslo"), ["XA1"])
