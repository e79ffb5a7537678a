import unittest

from runs import total_km, weekly_summary


class RunningLogTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total_km([{"km": 5}, {"km": 3}]), 8)

    def test_summary(self):
        self.assertEqual(weekly_summary([{"km": 4}, {"km": 6}])["average"], 5)
