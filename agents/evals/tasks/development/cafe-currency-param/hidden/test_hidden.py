import unittest

from menu import heading, menu_line
from money import format_price, to_cents


class Tests(unittest.TestCase):
    def test_price(self):
        self.assertEqual(format_price(105, symbol="kr"), "kr1.05")
        self.assertEqual(format_price(105), "$1.05")

    def test_line(self):
        self.assertEqual(menu_line("Soup", 600, symbol="CHF "), "Soup - CHF 6.00")

    def test_rest(self):
        self.assertEqual(heading("hot"), "== HOT ==")
        self.assertEqual(to_cents(1.5), 150)
