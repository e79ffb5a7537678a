from datetime import date

from display import caption

assert caption(date(2032, 11, 25)) == "25.11.2032"
