import unittest

import importlib
from unittest import mock
from store import checkout, rates


class Tests(unittest.TestCase):
    def test_moved(self):
        self.assertEqual(rates.TAX_PERCENT, 8)

    def test_comes_from_rates(self):
        self.addCleanup(importlib.reload, checkout)
        with mock.patch.object(rates, "TAX_PERCENT", 20):
            importlib.reload(checkout)
            self.assertEqual(checkout.tax(1000), 200)

    def test_rest(self):
        self.assertEqual(checkout.total(5000), 5400)
        self.assertEqual(rates.wrapping(2), 300)
