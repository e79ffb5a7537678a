def total(prices):
    return sum(prices)


def loyalty_price(amount):
    return amount * 0.88
