import unittest

from bakery import hours, stock


class Tests(unittest.TestCase):
    def test_sold_out(self):
        self.assertEqual(stock.sold_out({"roll": 0, "scone": 0, "cake": 1, "bagel": 0}), ["bagel", "roll", "scone"])
        self.assertEqual(stock.sold_out({"pie": 1}), [])
        self.assertEqual(stock.sold_out({}), [])

    def test_rest(self):
        s = {"pie": 1}
        stock.restock(s, "pie", 2)
        self.assertEqual(s, {"pie": 3})
        self.assertEqual(hours.sign(7), "Open")
