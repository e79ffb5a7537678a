"""Noticing that a run goes round in circles: the same calls with the same results."""

import json
import re
from collections import deque
from typing import Literal

from .. import events as ev

LONGEST_CYCLE = 6
WARN_AT_ROUNDS = 3

# What differs between two runs of one command without meaning anything.
_NOISE = re.compile(r"\d+(?:\.\d+)? ?m?s\b|duration_ms:? [\d.]+|0x[0-9a-f]{6,}|/outputs/[\w/-]+")


class LoopGuard:
    """Follows a run's events, and says when to warn it or stop it for repeating itself."""

    def __init__(self) -> None:
        # For each reply with calls, a hash of those calls and their results.
        self._steps: deque[int] = deque(maxlen=LONGEST_CYCLE * (WARN_AT_ROUNDS + 2))
        self._open: dict[str, str] = {}
        self._step: list[tuple[str, str]] = []
        self._warned = False

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.ToolCalled():
                self._open[event.call_id] = json.dumps([event.name, event.arguments], sort_keys=True)
            case ev.ToolFinished() if event.call_id in self._open:
                self._step.append((self._open.pop(event.call_id), _NOISE.sub("", event.output)))
                if not self._open:
                    self._steps.append(hash(frozenset(self._step)))
                    self._step = []
                    self._warned &= self._rounds()[0] >= WARN_AT_ROUNDS
            case ev.RuntimeMessage(purpose="loop"):
                self._warned = True
            case ev.UserMessage() | ev.FallbackTaken() | ev.AttemptDropped():
                self._steps.clear()

    @property
    def verdict(self) -> Literal["warn", "stop"] | None:
        rounds, length = self._rounds()
        if rounds < WARN_AT_ROUNDS:
            return None
        if not self._warned:
            return "warn"
        # After the warning the model gets two more requests, or one more round of a longer cycle.
        return "stop" if rounds >= WARN_AT_ROUNDS + (2 if length == 1 else 1) else None

    def _rounds(self) -> tuple[int, int]:
        """How often the latest steps have come round, and how many steps a round has."""
        steps, best = list(reversed(self._steps)), (0, 0)
        for length in range(1, LONGEST_CYCLE + 1):
            same = next((n for n in range(length, len(steps)) if steps[n] != steps[n - length]), len(steps))
            if same // length > best[0]:
                best = same // length, length
        return best
