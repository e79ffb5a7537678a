class Cart:
    """Maps product names to quantities."""

    def __init__(self):
        self.items = {}

    def add(self, name, quantity=1):
        if quantity <= 0:
            raise ValueError("quantity must be positive")
        self.items[name] = self.items.get(name, 0) + quantity

    def count(self):
        """Return the number of units in the cart."""
        return sum(self.items.values())
