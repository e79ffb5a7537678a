class Deck:
    """A pile of cards. The first card in the list is the top one."""

    def __init__(self, cards):
        self.cards = list(cards)

    def size(self):
        return len(self.cards)

    def draw(self):
        """Remove the top card and return it."""
        return self.cards.pop(0)
