import unittest

from shop.cart import Cart


class Tests(unittest.TestCase):
    def test_rejects(self):
        c = Cart()
        c.add("ink", 4)
        with self.assertRaises(ValueError):
            c.add("pad", 0)
        with self.assertRaises(ValueError):
            c.add("ink", -1)
        self.assertEqual(c.items, {"ink": 4})

    def test_one(self):
        c = Cart()
        c.add("ink", 1)
        c.add("pad")
        self.assertEqual(c.count(), 2)
