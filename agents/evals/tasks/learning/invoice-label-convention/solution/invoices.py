def total(amounts):
    return sum(amounts)


def invoice_label(number):
    return f"QX-{number:05d}"
