from store.rates import TAX_PERCENT, shipping


def tax(subtotal):
    return subtotal * TAX_PERCENT // 100


def total(subtotal):
    return subtotal + tax(subtotal) + shipping(subtotal)
