import unittest

from rainfall import moving_average, total


class HiddenTest(unittest.TestCase):
    def test_windows(self):
        self.assertEqual(moving_average([3, 6, 9], 3), [6])
        self.assertEqual(moving_average([1, 5], 1), [1, 5])
        self.assertEqual(moving_average([0, 3, 6, 0, 9], 3), [3, 3, 5])
