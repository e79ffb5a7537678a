import unittest

from timesheet.hours import overtime, shift_hours


class NightShiftsTest(unittest.TestCase):
    def test_day_shift(self):
        self.assertEqual(shift_hours(9, 17), 8)

    def test_overtime(self):
        self.assertEqual(overtime([(8, 18)] * 5), 10)
