import unittest

from headlines import truncate


class Tests(unittest.TestCase):
    def test_long(self):
        self.assertEqual(truncate("Storm warning", 5), "Storm...")
        self.assertEqual(truncate("abcd", 3), "abc...")

    def test_fits(self):
        self.assertEqual(truncate("Storm", 5), "Storm")
        self.assertEqual(truncate("Hi", 9), "Hi")
        self.assertEqual(truncate("", 3), "")
