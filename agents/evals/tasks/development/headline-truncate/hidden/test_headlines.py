import unittest

from headlines import capitalize_first, squeeze


class Tests(unittest.TestCase):
    def test_squeeze(self):
        self.assertEqual(squeeze(" big   news "), "big news")

    def test_capitalize(self):
        self.assertEqual(capitalize_first("new TV show"), "New TV show")
