"""A requirement, before and after it is held against the evidence."""

from dataclasses import dataclass
from typing import Any, Literal

from .. import events as ev

Kind = Literal["file", "command", "tests", "url", "download", "sent", "record", "output", "work"]

ANY = {
    "file": "a file",
    "command": "a command",
    "tests": "the tests",
    "url": "an opened page",
    "download": "a download",
    "sent": "a sent message",
    "record": "a saved record",
    "work": "the work that was asked for",
}


@dataclass(frozen=True)
class RequirementSpec:
    """Something that a run has to prove."""

    kind: Kind
    # Empty for "any".
    target: str = ""
    source: ev.Source = "request"
    # For a file or a record: what was to be done to it, if that is known.
    action: Literal["", "create", "change", "remove"] = ""
    # The words that it came from.
    wording: str = ""
    # The model's reason for dropping its own step.
    dropped: str = ""


@dataclass(frozen=True)
class RequirementResult:
    """A requirement as it stands, and what could be done about it."""

    requirement: ev.Requirement
    # What to tell the model; empty if it can do nothing about it.
    advice: str = ""
    # A command by which the runtime can find out for itself.
    check: str = ""

    @property
    def blocks(self) -> bool:
        return self.requirement.counts and not self.requirement.met


def found(
    spec: RequirementSpec, state: Any, detail: str, by: ev.CallEnded | None = None, *, advice: str = "", check: str = ""
) -> RequirementResult:
    requirement = ev.Requirement(
        kind="command" if spec.kind == "tests" else spec.kind,
        target=spec.target or ANY[spec.kind],
        met=state == "met",
        state=state,
        source=spec.source,
        detail=detail,
        call_id=by.call_id if by else "",
    )
    return RequirementResult(requirement, advice, check)
