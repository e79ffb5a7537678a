"""An atomic write makes a new file, which parts a name from its hard links.

Names in the project are joined to it again. Others keep the old content: they are often a package manager's store.
"""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Event

from ..common.errors import ToolError
from ..common.files import draft_beside
from ..contract import ToolContext
from .walk import relative_name, walk

MAX_FILES_SEARCHED = 50_000


def rejoin(context: ToolContext, path: Path, old: os.stat_result) -> str:
    """Link the project's other names of the file `old` to `path`, and say what became of them."""
    joined = []
    for name in islice(walk(context.project, Event()), MAX_FILES_SEARCHED):
        with suppress(OSError, ToolError):
            if os.path.samestat((context.project / name).lstat(), old):
                other = context.resolve(name, write=True)
                _link(path, other)
                joined.append(relative_name(other, context.project))
    notes = [f"Its hard links changed with it: {', '.join(joined[:10])}."] if joined else []
    if len(joined) < old.st_nlink - 1:
        notes.append("It was hard-linked to a file elsewhere, which keeps the old content.")
    return " ".join(notes)


def _link(path: Path, other: Path) -> None:
    draft = draft_beside(other)
    try:
        draft.hardlink_to(path)
        draft.replace(other)
    finally:
        draft.unlink(missing_ok=True)
