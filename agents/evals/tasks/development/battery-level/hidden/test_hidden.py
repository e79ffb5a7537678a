import unittest

from battery import Battery


class HiddenTest(unittest.TestCase):
    def test_charge(self):
        b = Battery(40)
        self.assertEqual(b.drain(99), 0)
        self.assertEqual(b.charge(15), 15)
        self.assertEqual(b.level, 15)
        self.assertEqual(b.charge(99), 40)
        self.assertEqual(b.level, 40)
