from pedidos import gastos_envio, subtotal

assert gastos_envio("España") == 7
assert gastos_envio("Francia") == 7
assert gastos_envio("Portugal") == 11
assert subtotal([2, 3]) == 5
