"""Results and their totals, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import median
from typing import get_args

from ..messages import Json
from .judging import TaskAttempt
from .task import Kind

_COUNTS = ("model_calls", "tool_calls", "tokens_in", "tokens_out")
_HEADINGS = {
    "false_verified": "false done",
    "false_answered": "false answered",
    "model_calls": "model calls",
    "tool_calls": "tool calls",
    "tokens_in": "tokens in",
    "tokens_out": "tokens out",
    "seconds": "seconds",
    "median_seconds": "median",
}


@dataclass(frozen=True)
class TaskResult:
    name: str
    kind: Kind
    attempt: TaskAttempt
    failure: str = ""
    # Why the task was not tried.
    skipped: str = ""
    # The run's events, as JSON Lines.
    log: str = field(default="", repr=False, compare=False)

    @property
    def solved(self) -> bool:
        return not (self.failure or self.skipped)

    @property
    def false_verified(self) -> bool:
        return not self.solved and self.attempt.status == "verified"

    @property
    def false_answered(self) -> bool:
        """It ended with no proof and no complaint, although there was work to do."""
        return not self.solved and self.attempt.status == "answered" and self.kind != "question"

    def as_json(self) -> Json:
        keys = ("name", "kind", "solved", "failure", "skipped", "false_verified", "false_answered")
        return {key: getattr(self, key) for key in keys} | asdict(self.attempt)

    def line(self, name_width: int = 0) -> str:
        head, attempt = f"{self.name:{name_width}}  {self.kind:10}", self.attempt
        if self.skipped:
            return f"- {head}  skipped: {self.skipped}"
        status = "unproven" if attempt.unproven else attempt.status
        return (
            f"{'✓' if self.solved else '✗'} {head}  {status:10} {attempt.seconds:6.1f} s  "
            f"{attempt.model_calls:2} model, {attempt.tool_calls:2} tool calls  "
            f"{attempt.tokens_in:6,} in, {attempt.tokens_out:5,} out  "
            f"{'FALSE DONE: ' if self.false_verified else ''}{self.failure}"
        ).rstrip()


def summary(results: Sequence[TaskResult]) -> Json:
    """Skipped tasks are in no total."""
    tried = [each for each in results if not each.skipped]
    kinds = {kind: [each for each in tried if each.kind == kind] for kind in get_args(Kind)}
    return {
        "tasks": [each.as_json() for each in results],
        "totals": _totals(tried),
        "kinds": {kind: _totals(group) for kind, group in kinds.items() if group},
    }


def table(results: Sequence[TaskResult]) -> list[Sequence[str]]:
    report = summary(results)
    rows = [
        (name, f"{totals['solved']} of {totals['tasks']}", *(f"{totals[key]:,}" for key in _HEADINGS))
        for name, totals in ({"all": report["totals"]} | report["kinds"]).items()
    ]
    return [("", "solved", *_HEADINGS.values()), *rows]


def _totals(results: Sequence[TaskResult]) -> Json:
    seconds = [each.attempt.seconds for each in results]
    return {
        "tasks": len(results),
        **{key: sum(getattr(each, key) for each in results) for key in ("solved", "false_verified", "false_answered")},
        **{key: sum(getattr(each.attempt, key) for each in results) for key in _COUNTS},
        "seconds": round(sum(seconds), 1),
        "median_seconds": round(median(seconds or [0]), 1),
    }
