import unittest

from recipes import scale


class RecipeScalingTest(unittest.TestCase):
    def test_double(self):
        self.assertEqual(scale({"flour": 200}, 2, 4), {"flour": 400})

    def test_four_to_six(self):
        self.assertEqual(scale({"flour": 200}, 4, 6), {"flour": 300})
