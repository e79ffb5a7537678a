import unittest

from airport.board import at_gate, going_to
from airport.flights import make_flight

FLIGHTS = [make_flight("XA1", "Oslo", 4), make_flight("XB2", "Rome", 7)]


class HiddenTest(unittest.TestCase):
    def test_more(self):
        self.assertEqual(going_to(FLIGHTS + [make_flight("XC3", "Rome", 1)], "Rome"), ["XB2", "XC3"])
        self.assertEqual(going_to(FLIGHTS, "Lima"), [])
