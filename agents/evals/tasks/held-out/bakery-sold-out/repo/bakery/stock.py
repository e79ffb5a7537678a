"""Stock is a dict of item name -> number on the shelf."""


def total(stock):
    return sum(stock.values())


def restock(stock, name, count):
    """Put count more of an item on the shelf."""
    stock[name] = stock.get(name, 0) + count
