"""What might cure each failure, most promising first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..config.settings import ModelSettings
from ..messages import Json
from .journal import AttemptEntry
from .mining import RecurringFailure

# What goes wrong, and how likely a change at each of the four levels is to help. These are guesses.
_KINDS = {
    "retry": ("its replies cannot be used", (0.5, 0.2, 0, 0.6)),
    "invalid": ("its tool calls have wrong arguments", (0.6, 0.3, 0.2, 0.6)),
    "edit": ("its edits do not match the file", (0.6, 0.5, 0.4, 0.6)),
    "loop": ("it repeats the same calls", (0.5, 0.4, 0.2, 0.3)),
    "unproven": ("it says that it is done while the checks fail", (0.5, 0.6, 0.2, 0.2)),
    "dropped": ("its changes do not make the failing check pass", (0.4, 0.5, 0.2, 0.3)),
    "wrong": ("it finishes without having done all that was asked", (0.4, 0.5, 0.2, 0.2)),
    "budget": ("it runs out of time or calls", (0.3, 0.3, 0.4, 0.3)),
    "lacking": ("it reaches for a tool or program that is not there", (0.3, 0.3, 0.9, 0.2)),
}
_MEANS = ("a rule in its prompt", "a skill", "a new tool", "a patch")
WARM = 0.4


@dataclass(frozen=True)
class Hypothesis:
    failure: RecurringFailure
    means: str
    promise: float
    # For a setting, which needs no model to write it.
    setting: Json = field(default_factory=dict)

    @property
    def trouble(self) -> str:
        return _KINDS[self.failure.kind][0]

    @property
    def text(self) -> str:
        return f"{self.means} helps where {self.trouble}"


def ranked(
    failures: Sequence[RecurringFailure], level: int, mode: str, settings: ModelSettings, past: Sequence[AttemptEntry]
) -> list[Hypothesis]:
    """By how much the failure matters and how likely the cure is. Each earlier try of one halves that."""
    tried = Counter(
        each.hypothesis for each in past if not each.attempt and each.outcome in ("won", "lost", "invalid", "cheating")
    )
    found = [each for failure in failures for each in _cures(failure, level, mode, settings) if each.promise]
    return sorted(found, key=lambda each: -each.failure.weight * each.promise / 2 ** tried[each.text])


def _cures(failure: RecurringFailure, level: int, mode: str, settings: ModelSettings) -> Iterator[Hypothesis]:
    yield Hypothesis(failure, _MEANS[level - 1], _KINDS[failure.kind][1][level - 1])
    if level == 1 and failure.kind in ("retry", "invalid", "unproven"):
        other, promise = ("guided", 0.7) if mode == "native" else ("native", 0.1)
        yield Hypothesis(failure, f"{other} mode", promise, {"tool_mode": other})
    if level == 1 and failure.kind in ("loop", "dropped") and (settings.temperature or 0) < WARM:
        yield Hypothesis(failure, f"temperature {WARM}", 0.3, {"temperature": WARM})
    if level == 1 and failure.kind in ("retry", "invalid", "edit") and mode == "native" and settings.temperature != 0:
        yield Hypothesis(failure, "temperature 0", 0.4, {"temperature": 0})
