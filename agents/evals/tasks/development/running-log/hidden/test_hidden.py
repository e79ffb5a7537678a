import unittest

from runs import total_km, weekly_summary


class HiddenTest(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(weekly_summary([]), {"count": 0, "total": 0, "average": 0})

    def test_other(self):
        self.assertEqual(weekly_summary([{"km": 2}, {"km": 5}]), {"count": 2, "total": 7, "average": 3.5})
