import unittest

import inspect
import pyramid
import triangle


class Tests(unittest.TestCase):
    def test_renamed(self):
        self.assertEqual(triangle.triangle_area(3, 5), 7.5)
        self.assertFalse(hasattr(triangle, "tri_area"))
        self.assertFalse(hasattr(pyramid, "tri_area"))
        self.assertIn("triangle_area", inspect.getsource(pyramid))

    def test_rest(self):
        self.assertEqual(pyramid.surface(4, 5), 56)
        self.assertEqual(triangle.third_angle(90, 30), 60)
