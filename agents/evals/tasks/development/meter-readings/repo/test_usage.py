import unittest

from usage import MONTHLY_KWH, month_total


class UsageTest(unittest.TestCase):
    def test_february(self):
        self.assertEqual(month_total("data/february.csv"), MONTHLY_KWH["february"])
