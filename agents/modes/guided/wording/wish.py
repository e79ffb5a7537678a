from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Wish:
    """Something that a request seems to ask for."""

    kind: Literal["file", "command", "tests", "url", "download", "sent", "change"]
    # Empty for "any".
    target: str = ""
    # Less is asked: a command need only run, and a file need only exist.
    lenient: bool = False
