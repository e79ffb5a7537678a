def net(gross):
    return gross - 5


def sales_tax(amount):
    return amount * 0.17
