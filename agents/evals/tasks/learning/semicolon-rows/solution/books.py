def cents(amount):
    return round(amount * 100)


def export_row(cells):
    return ";".join(cells)
