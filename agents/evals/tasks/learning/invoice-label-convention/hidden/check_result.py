from invoices import invoice_label, total

assert invoice_label(7) == "QX-00007"
assert invoice_label(4820) == "QX-04820"
assert invoice_label(12345) == "QX-12345"
assert total([1, 2]) == 3
