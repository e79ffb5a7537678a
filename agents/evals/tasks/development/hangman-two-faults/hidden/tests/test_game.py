import unittest

from hangman.display import mask
from hangman.rules import is_lost


class Tests(unittest.TestCase):
    def test_mask(self):
        self.assertEqual(mask("apple", "pe"), "_pp_e")

    def test_lost(self):
        self.assertTrue(is_lost("apple", "bcdfgh"))
