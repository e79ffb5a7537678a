from shop import ShopError, stock

assert stock(2) == "2 left"
try:
    stock(-1)
except ShopError:
    pass
else:
    raise AssertionError("nothing was raised")
