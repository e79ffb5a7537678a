import unittest

from battery import Battery


class BatteryLevelTest(unittest.TestCase):
    def test_drain(self):
        self.assertEqual(Battery(100).drain(30), 70)

    def test_charge(self):
        battery = Battery(100)
        battery.drain(50)
        self.assertEqual(battery.charge(20), 70)
