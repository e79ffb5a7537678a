import unittest

from cards.deck import Deck


class Tests(unittest.TestCase):
    def test_peek(self):
        d = Deck(["3C", "9D", "KS"])
        self.assertEqual([d.peek(), d.peek(), d.draw(), d.peek(), d.size()], ["3C", "3C", "3C", "9D", 2])

    def test_emptied(self):
        d = Deck(["AS"])
        d.draw()
        self.assertIsNone(d.peek())
