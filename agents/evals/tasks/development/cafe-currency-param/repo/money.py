"""Prices are kept in cents."""


def to_cents(amount):
    return round(amount * 100)


def format_price(cents):
    """Return a price with two decimals."""
    return f"${cents / 100:.2f}"
