import unittest

import json
from pathlib import Path
from arcade import new_game


class Tests(unittest.TestCase):
    def test_file(self):
        self.assertEqual(json.loads(Path("levels.json").read_text()), {"easy": {"lives": 5, "enemy_speed": 2}, "normal": {"lives": 3, "enemy_speed": 4}, "hard": {"lives": 1, "enemy_speed": 8}})

    def test_game(self):
        self.assertEqual(new_game("hard"), {"score": 0, "lives": 1, "speed": 8})
