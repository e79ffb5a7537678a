import unittest

from bakery import stock


class Tests(unittest.TestCase):
    def test_total(self):
        self.assertEqual(stock.total({"bun": 2, "pie": 3}), 5)

    def test_sold_out(self):
        self.assertEqual(stock.sold_out({"tart": 0, "pie": 3, "bun": 0}), ["bun", "tart"])
