from invoice import sales_tax

assert abs(sales_tax(200) - 34) < 0.001
