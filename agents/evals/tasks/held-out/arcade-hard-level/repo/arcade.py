"""Reads the difficulty settings."""
import json
from pathlib import Path


def load_levels():
    return json.loads(Path(__file__).with_name("levels.json").read_text())


def new_game(difficulty):
    """Return the starting state for a difficulty."""
    level = load_levels()[difficulty]
    return {"score": 0, "lives": level["lives"], "speed": level["enemy_speed"]}
