from lookup import stock_of

assert [stock_of({"tea": 4}, item) for item in ("tea", "jam")] == [4, -1]
