"""Prices are kept in cents."""


def to_cents(amount):
    return round(amount * 100)


def format_price(cents, symbol="$"):
    """Return a price with two decimals."""
    return f"{symbol}{cents / 100:.2f}"
