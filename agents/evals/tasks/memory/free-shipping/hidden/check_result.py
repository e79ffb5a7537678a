from basket import delivery_fee

assert [delivery_fee(total) for total in (10, 79, 80, 200)] == [6, 6, 0, 0]
