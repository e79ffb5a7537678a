import unittest

from store.checkout import total


class Tests(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(1000), 1480)
