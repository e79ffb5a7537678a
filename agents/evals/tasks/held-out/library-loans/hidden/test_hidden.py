import unittest

from datetime import date
from library.loans import due_date, is_overdue


class HiddenTest(unittest.TestCase):
    def test_days(self):
        for day, late in [(1, False), (3, False), (4, True), (20, True)]:
            self.assertEqual(is_overdue(date(2023, 12, 20), date(2024, 1, day)), late)
