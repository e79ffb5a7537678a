class ShopError(Exception):
    pass


def price(cents):
    return cents / 100


def stock(count):
    if count < 0:
        raise ShopError("negative count")
    return f"{count} left"
