import unittest

from recipes import scale


class HiddenTest(unittest.TestCase):
    def test_other(self):
        self.assertEqual(scale({"rice": 300, "salt": 10}, 4, 2), {"rice": 150, "salt": 5})
        self.assertEqual(scale({"oats": 80}, 4, 5), {"oats": 100})
