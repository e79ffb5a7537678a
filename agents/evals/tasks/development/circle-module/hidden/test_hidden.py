import unittest

import math
import circle
import square


class Tests(unittest.TestCase):
    def test_area(self):
        self.assertAlmostEqual(circle.area(3), 9 * math.pi)
        self.assertAlmostEqual(circle.area(0.5), math.pi / 4)

    def test_circumference(self):
        self.assertAlmostEqual(circle.circumference(3), 6 * math.pi)
        self.assertAlmostEqual(circle.circumference(0), 0)

    def test_square(self):
        self.assertAlmostEqual(square.diagonal(2), math.sqrt(8))
