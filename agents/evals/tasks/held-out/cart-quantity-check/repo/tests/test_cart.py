import unittest

from shop.cart import Cart


class Tests(unittest.TestCase):
    def test_add(self):
        cart = Cart()
        cart.add("pen")
        cart.add("pen", 2)
        self.assertEqual(cart.count(), 3)
