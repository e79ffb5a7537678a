import unittest

from timesheet.hours import overtime, shift_hours


class HiddenTest(unittest.TestCase):
    def test_night(self):
        self.assertEqual(shift_hours(22, 6), 8)
        self.assertEqual(shift_hours(23, 1), 2)
        self.assertEqual(shift_hours(18, 0), 6)
        self.assertEqual(shift_hours(3, 20), 17)
        self.assertEqual(overtime([(20, 6)] * 5), 10)
