from books import export_row

assert export_row(["rent", "900"]).strip() == "rent;900"
