from store.rates import shipping

TAX_PERCENT = 8


def tax(subtotal):
    return subtotal * TAX_PERCENT // 100


def total(subtotal):
    return subtotal + tax(subtotal) + shipping(subtotal)
