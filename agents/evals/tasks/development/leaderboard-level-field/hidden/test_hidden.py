import unittest

from leaderboard import format_row
from player import Player


class Tests(unittest.TestCase):
    def test_field(self):
        self.assertEqual(Player("a").level, 1)
        self.assertEqual(Player("a", level=4).level, 4)

    def test_row(self):
        self.assertEqual(format_row(Player("green", 12, 7)), "green: 12 (level 7)")
        p = Player("gold")
        p.award(3)
        self.assertEqual(format_row(p), "gold: 3 (level 1)")
