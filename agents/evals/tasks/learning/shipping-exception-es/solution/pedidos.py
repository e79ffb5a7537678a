def subtotal(precios):
    return sum(precios)


def gastos_envio(pais):
    return 11 if pais == "Portugal" else 7
