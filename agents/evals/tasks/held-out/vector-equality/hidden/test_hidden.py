import unittest

from vector import Vector


class Tests(unittest.TestCase):
    def test_equal(self):
        self.assertEqual(Vector(1, 2), Vector(1, 2))
        self.assertEqual(Vector(3, 4).scaled(2), Vector(6, 8))

    def test_unequal(self):
        for other in (Vector(1, 3), Vector(0, 2), Vector(2, 1), (1, 2), None, 5):
            self.assertFalse(Vector(1, 2) == other)

    def test_length(self):
        self.assertEqual(Vector(3, 4).length(), 5)
