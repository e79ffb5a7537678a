def subtotal(prices):
    return sum(prices)


def delivery_fee(total):
    return 0 if total >= 80 else 6
