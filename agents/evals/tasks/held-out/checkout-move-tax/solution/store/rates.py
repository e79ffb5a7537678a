"""Rates and fees. Money is in cents."""
SHIPPING = 400
TAX_PERCENT = 8


def shipping(subtotal):
    return 0 if subtotal >= 5000 else SHIPPING


def wrapping(parcels):
    return 150 * parcels
