"""The evidence of a saved record, in one form for tasks, events, mail and notes."""

from typing import Literal

from ..common.text import one_line
from ..contract import Evidence

Action = Literal["created", "changed", "completed", "deleted"]


def record_evidence(
    action: Action, kind: str, key: str, title: str, time: str = "", *, about: str = "", ok: bool = True
) -> Evidence:
    """`key` stays the same when the record is edited. `about` has other words for it, such as a former title."""
    title = one_line(title, 200)
    facts = {"action": action, "id": key, "title": title, "time": time, "about": one_line(about, 400)}
    return Evidence(kind="record", target=" ".join(filter(None, [kind, title, time])), ok=ok, facts=facts)
