"""How each model's edits have ended, counted from the stored sessions."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ...tools.code.outcomes import LEVELS, REFUSALS, rewrite_offer
from ...tools.common.text import one_line

if TYPE_CHECKING:
    from ..store.sessions import Store

MAX_SESSIONS = 200
MAX_EVENTS = 5000

_EDITORS = ("edit_file", "write_file")
_ORDER = (*LEVELS, *REFUSALS, "invalid", "error")


async def edit_stats(store: "Store") -> str:
    """A plain-text table of outcomes by model."""
    events = await store.results_of([*_EDITORS, "use_tool"], sessions=MAX_SESSIONS, limit=MAX_EVENTS)
    return await asyncio.to_thread(_table, events)


def _table(events: list[dict[str, Any]]) -> str:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, session in groupby(events, key=lambda event: event["session"]):
        for model, outcome in _outcomes(session):
            counts[model][outcome] += 1
    if not counts:
        return "No edits have been recorded yet."
    columns = [outcome for outcome in _ORDER if any(each[outcome] for each in counts.values())]
    rows = [["model", "calls", "ok", *columns]]
    for model, each in sorted(counts.items(), key=lambda item: (-item[1].total(), item[0])):
        share = sum(each[level] for level in LEVELS) / each.total()
        rows.append([one_line(model, 40), str(each.total()), f"{share:.0%}", *(str(each[name]) for name in columns)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _outcomes(session: Iterator[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    model = ""
    # The first lines of the misses that no change to their file has followed.
    misses: list[str] = []
    for event in session:
        if event["type"] == "epoch_started":
            model = event["model"]
            continue
        written = next((each for each in event["evidence"] if "level" in each["facts"]), None)
        if written:
            others = [miss for miss in misses if rewrite_offer(written["target"]) not in miss]
            level = written["facts"]["level"]
            outcome, misses = "rewrite" if level == "write" and others != misses else level, others
        else:
            outcome = _failure(event)
            if outcome == "miss":
                misses = [*misses[-20:], event["output"].partition("\n")[0]]
        if model and outcome:  # The limit may have cut off the oldest session's first epoch.
            yield model, outcome


def _failure(result: dict[str, Any]) -> str:
    """Empty where the result says nothing about the edit, as when the user said no."""
    if result["ok"] or result["outcome"] in ("denied", "skipped", "unknown") or result["cause"] == "abandoned":
        return ""
    other = "invalid" if result["outcome"] == "invalid" else "error"
    return str(result["cause"]) if result["cause"] in REFUSALS else other * (result["name"] in _EDITORS)
