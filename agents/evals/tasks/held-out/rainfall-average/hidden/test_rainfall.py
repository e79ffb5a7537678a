import unittest

from rainfall import moving_average, total


class RainfallAverageTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2, 3]), 6)

    def test_moving_average(self):
        self.assertEqual(moving_average([2, 4, 6, 8], 2), [3, 5, 7])
