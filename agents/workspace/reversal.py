"""What taking some changes back would do, and why a file may have to stay as it is."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .copies import NO_FILE
from .git import ABSENT, TreeEntry

CONFLICT = "it has been changed since, in the same place"
SWITCHED = "it changed with a switch of branch"
NOT_KEPT = "no copy was kept: it is ignored, secret or very large, and the command did not plainly name it"
TOO_LARGE = "no copy could be kept, or it has expired"
SHARED = "another run was changing the project at the same time, and may have done this"
LATE = "what was written there after the run had ended may be yours"
MOVED_IN = "it may be the only copy of an ignored file that the command moved"


class Replacement(NamedTuple):
    """For a file that no fingerprint holds: its stamp as it is and as it will be, and what to copy there."""

    now: str
    then: str
    source: Path | None = None


@dataclass
class Reversal:
    # The project's fingerprint.
    now: str
    # For each file to be touched: as it is, and as it will be.
    files: dict[str, tuple[TreeEntry, TreeEntry]] = field(default_factory=dict)
    copies: dict[str, Replacement] = field(default_factory=dict)
    # Permissions to put back on files that stay, and on those that are recreated.
    permissions: dict[str, int] = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)
    # A git folder to bring back, and its backup.
    repository: tuple[Path, Path] | None = None
    # Files that stay as they are, each with the reason.
    left: dict[str, str] = field(default_factory=dict)
    # Those of them that could not be written, so that another try may succeed.
    failed: set[str] = field(default_factory=set)
    # Files that changed while a command ran which does not name them.
    unsure: set[str] = field(default_factory=set)
    # Every file is still just as the changes left it.
    is_exact: bool = True

    @property
    def verbs(self) -> dict[str, str]:
        exists = dict.fromkeys([*self.permissions, *([".git"] if self.repository else [])], (True, True))
        exists |= {path: (now != ABSENT, then != ABSENT) for path, (now, then) in self.files.items()}
        exists |= {path: (copy.now != NO_FILE, copy.then != NO_FILE) for path, copy in self.copies.items()}
        verbs = {(True, True): "restore", (False, True): "recreate", (True, False): "delete"}
        return {path: verbs[sides] for path, sides in sorted(exists.items())}

    def leave(self, path: str, why: str) -> None:
        for planned in (self.files, self.copies, self.permissions):
            planned.pop(path, None)
        self.unsure.discard(path)
        self.left[path] = why

    def lines(self) -> list[str]:
        """What stays comes first, so that a long list cannot push it out of sight."""
        left = [f"{'leave':<9}{path}: {why}" for path, why in sorted(self.left.items())]
        return [*left, *(f"{verb:<9}{path}{' *' * (path in self.unsure)}" for path, verb in self.verbs.items())]
