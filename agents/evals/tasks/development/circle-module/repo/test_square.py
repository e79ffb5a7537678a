import unittest

import square


class Tests(unittest.TestCase):
    def test_area(self):
        self.assertEqual(square.area(3), 9)

    def test_perimeter(self):
        self.assertEqual(square.perimeter(3), 12)
