import unittest

from datetime import date
from library.loans import due_date, is_overdue


class LibraryLoansTest(unittest.TestCase):
    def test_due_date(self):
        self.assertEqual(due_date(date(2024, 3, 1)), date(2024, 3, 15))

    def test_on_due_date(self):
        self.assertFalse(is_overdue(date(2024, 3, 1), date(2024, 3, 15)))
