import os
from dataclasses import dataclass
from pathlib import Path

from ..config.project import project_of

LAST_SESSION = "last"


@dataclass(frozen=True)
class SessionSummary:
    id: str
    title: str
    # A run's status, or `running`, `waiting` or `rewound`.
    status: str
    model: str
    cost: float
    updated: float
    project: str
    resume_seq: int
    created: float = 0
    # The status is `answered` because nothing shows a change to code.
    unproven: bool = False
    # The words that a search found it by.
    passage: str = ""


def project_key(project: Path) -> str:
    """A path as text that any database takes."""
    return os.fsencode(project).decode(errors="backslashreplace")


def is_part_of(stored: str, project: Path) -> bool:
    """A goal that was added when a project could be a part of a repository goes on working in that part."""
    key = project_key(project)
    return stored == key or (stored.startswith(f"{key}/") and project_of(Path(stored), Path("/")) == project)
