class ShopError(Exception):
    pass


def price(cents):
    return cents / 100


def stock(count):
    return f"{count} left"
