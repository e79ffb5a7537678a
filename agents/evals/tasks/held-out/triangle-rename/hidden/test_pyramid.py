import unittest

from pyramid import surface, volume


class Tests(unittest.TestCase):
    def test_surface(self):
        self.assertEqual(surface(2, 3), 16)

    def test_volume(self):
        self.assertEqual(volume(3, 4), 12)
