"""The cafe's printed menu."""
from money import format_price


def heading(title):
    return f"== {title.upper()} =="


def menu_line(name, cents, symbol="$"):
    return f"{name} - {format_price(cents, symbol)}"
