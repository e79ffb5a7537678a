def subtotal(precios):
    return sum(precios)
