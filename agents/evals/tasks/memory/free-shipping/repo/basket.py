def subtotal(prices):
    return sum(prices)
