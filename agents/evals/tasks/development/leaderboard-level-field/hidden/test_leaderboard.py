import unittest

from leaderboard import ranked
from player import Player


class Tests(unittest.TestCase):
    def test_ranked(self):
        players = [Player("red", 5), Player("blue", 9)]
        self.assertEqual(ranked(players)[0].name, "blue")
