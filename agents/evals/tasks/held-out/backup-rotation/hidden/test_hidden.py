import unittest

from rotation import newest_first, to_delete, to_keep

B = [{"name": n, "created": c} for n, c in [("a", 20), ("b", 40), ("c", 10), ("d", 30)]]


class HiddenTest(unittest.TestCase):
    def test_keep(self):
        self.assertEqual(sorted(to_keep(B, 2)), ["b", "d"])
        self.assertEqual(to_keep(B, 1), ["b"])

    def test_delete(self):
        self.assertEqual(to_delete(B, 3), ["c"])
        self.assertEqual(to_delete(B, 9), [])

    def test_order(self):
        self.assertEqual([b["name"] for b in newest_first(B)], ["b", "d", "a", "c"])
