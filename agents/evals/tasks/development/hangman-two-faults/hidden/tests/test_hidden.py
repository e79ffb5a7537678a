import unittest

from hangman import display, rules


class Tests(unittest.TestCase):
    def test_mask(self):
        self.assertEqual(display.mask("moon", "oz"), "_oo_")
        self.assertEqual(display.mask("sky", ""), "___")
        self.assertEqual(display.tried("ba"), "a b")

    def test_lost(self):
        self.assertEqual([rules.is_lost("moon", "m" + "abcdefg"[:n]) for n in (5, 6, 7)], [False, True, True])
        self.assertEqual(rules.MAX_MISSES, 6)
        self.assertEqual(rules.misses("moon", "mab"), 2)
