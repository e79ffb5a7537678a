import unittest

from cards.deck import Deck


class Tests(unittest.TestCase):
    def test_draw(self):
        self.assertEqual(Deck(["QH", "2S"]).draw(), "QH")

    def test_peek_shows_top_card_without_removing_it(self):
        deck = Deck(["QH", "2S"])
        self.assertEqual(deck.peek(), "QH")
        self.assertEqual(deck.size(), 2)

    def test_peek_on_empty_deck(self):
        self.assertIsNone(Deck([]).peek())
