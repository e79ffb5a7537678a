from till import loyalty_price

assert round(loyalty_price(200)) == 176
