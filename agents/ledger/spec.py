"""A requirement before it is held against the evidence."""

from dataclasses import dataclass
from typing import Literal

from ..events import Source

Kind = Literal["file", "command", "tests", "url", "download", "sent", "record", "output", "change", "effect", "success"]


@dataclass(frozen=True)
class RequirementSpec:
    kind: Kind
    # Empty for "any".
    target: str = ""
    source: Source = "request"
    # Less is asked: a command need only have run, and a file need only exist.
    lenient: bool = False
    # It was only mentioned, so it does not count if the run has merely written about it.
    doubtful: bool = False
    # For a file: it should no longer exist.
    gone: bool = False
    # For a file or a record: what was to be done to it, if that is known.
    action: Literal["", "create", "change", "remove"] = ""
    # The words that it came from.
    wording: str = ""
    # The model's reason for dropping its own step.
    dropped: str = ""
