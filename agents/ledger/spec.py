"""A requirement before it is held against the evidence."""

from dataclasses import dataclass
from typing import Literal

from ..events import Source

Kind = Literal["file", "command", "tests", "url", "download", "sent", "record", "output", "work"]


@dataclass(frozen=True)
class RequirementSpec:
    kind: Kind
    # Empty for "any".
    target: str = ""
    source: Source = "request"
    # For a file or a record: what was to be done to it, if that is known.
    action: Literal["", "create", "change", "remove"] = ""
    # The words that it came from.
    wording: str = ""
    # The model's reason for dropping its own step.
    dropped: str = ""
