"""Signals compete, and one has the attention."""

from collections.abc import Mapping
from dataclasses import dataclass

# The task is always this loud, so another signal has to be louder.
TASK = 0.4
# What has the attention keeps it against a rival that is hardly louder, and wears off while it does.
INCUMBENCY, WEAR = 0.05, 0.97

_WORDS = {
    "task": "Back to the task",
    "frustration": "Frustration has my attention",
    "doubt": "Doubt has my attention",
    "curiosity": "Curiosity has my attention",
    "fatigue": "Fatigue has my attention",
    "user": "The user's impatience has my attention",
}


@dataclass(frozen=True)
class AttentionShift:
    seq: int
    attention: str
    text: str


class Attention:
    def __init__(self) -> None:
        self.attention, self.strength = "task", TASK
        self._freshness = dict.fromkeys(_WORDS, 1.0)
        # Each signal's level, and what last raised it. It may win only later, when a rival has worn off.
        self._levels: Mapping[str, float] = {}
        self._causes: dict[str, str] = {}

    def compete(self, signals: Mapping[str, float], seq: int, cause: str) -> AttentionShift | None:
        """A thought, if the attention moves."""
        self._causes |= {name: cause for name, level in signals.items() if level > self._levels.get(name, 0)}
        self._levels = signals
        bids = {"task": TASK} | {name: level * self._freshness[name] for name, level in signals.items()}
        winner = max(bids, key=lambda name: bids[name] + INCUMBENCY * (name == self.attention))
        for name, freshness in self._freshness.items():
            self._freshness[name] = freshness * WEAR if name == winner else min(freshness / WEAR, 1)
        has_moved, self.attention, self.strength = winner != self.attention, winner, bids[winner]
        return (
            AttentionShift(seq, winner, f"{_WORDS[winner]}: {self._causes.get(winner, cause)}.") if has_moved else None
        )
