"""The texts that a person gives a task or an event, and the evidence that a record was saved."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..common.text import one_line, strip_controls
from ..contract import Evidence

Action = Literal["created", "changed", "completed", "deleted"]


def record_evidence(
    action: Action, kind: str, key: str, title: str, time: str = "", *, about: str = "", ok: bool = True
) -> Evidence:
    """`key` stays the same when the record is edited. `about` has other words for it, such as a former title."""
    title = one_line(title, 200)
    facts = {"action": action, "id": key, "title": title, "time": time, "about": one_line(about, 400)}
    return Evidence(kind="record", target=" ".join(filter(None, [kind, title, time])), ok=ok, facts=facts)


def _typed(text: Any) -> Any:
    """Without escape codes. A carriage return hides nothing here, and a word processor's breaks are line breaks."""
    if not isinstance(text, str):
        return text
    return "\r".join(map(strip_controls, re.sub("[\v\f\x85]", "\n", text).split("\r")))


def _line(text: Any) -> Any:
    return " ".join(filter(None, map(str.strip, _typed(text).splitlines()))) if isinstance(text, str) else text


Title = Annotated[str, BeforeValidator(_line), Field(min_length=1, max_length=1000)]
Project = Annotated[str, BeforeValidator(_line), Field(max_length=200)]
Notes = Annotated[str, Field(max_length=100_000), BeforeValidator(_typed)]
