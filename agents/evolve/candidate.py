"""A change that is being tried. It is stored in the log: add fields with defaults, and never rename one."""

import difflib
from pathlib import Path

from ...tools.contract import Record


class RejectedError(Exception):
    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class Candidate(Record):
    """One file, before and after. So it is also its own backup."""

    # In the settings folder, or at level 4 in the checkout.
    path: str
    # None if there was no such file. Bytes that are not UTF-8 are kept as Python keeps them in names.
    before: str | None = None
    after: str
    # What the model wrote of it.
    written: str = ""
    # At level 4: the checkout, and the commit that it was made on.
    checkout: str = ""
    commit: str = ""

    @property
    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(difflib.unified_diff(old, new, f"a/{self.path}", f"b/{self.path}", lineterm=""))


def content_of(file: Path) -> str | None:
    """Exactly, whatever its encoding. It blocks."""
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def as_bytes(content: str) -> bytes:
    return content.encode(errors="surrogateescape")
