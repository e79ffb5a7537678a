import unittest

from inbox import latest, summary


class Tests(unittest.TestCase):
    def test_summary(self):
        self.assertEqual(summary(["Hi", "Lunch"]), "You have 2 messages")

    def test_latest(self):
        self.assertEqual(latest(["Hi", "Lunch"]), 'Latest: "Lunch"')
