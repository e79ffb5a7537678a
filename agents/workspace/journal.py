"""Which checkpoints belong to which run: one small file for each run that changed something. All of it blocks."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from ...tools.contract import Record
from ...tools.files import make_private, write_atomically

KEPT_RUNS = 100
KEPT_SECONDS = 30 * 86_400


class Change(Record):
    """The project's fingerprints around one call, or around one undo."""

    before: str
    after: str
    time: float
    # The branch of the user's own repository afterwards.
    branch: str = ""
    # Files that look new only because they are no longer ignored, or were moved out of what is.
    revealed: tuple[str, ...] = ()
    # Files that were written where no checkpoint looks.
    uncovered: tuple[str, ...] = ()
    # The permissions of files that the call was about to remove. A fingerprint knows only what is executable.
    modes: dict[str, int] = Field(default_factory=dict)
    # The call also changed branch, so its files are another branch's.
    switched: bool = False


class RunChanges(Record):
    session: str
    # The number of the run's first event.
    seq: int
    title: str
    changes: tuple[Change, ...] = ()
    undone_by: Change | None = None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def runs(self) -> list[RunChanges]:
        """Oldest first."""
        found = filter(None, map(self._read, self._folder.glob("*.json")))
        return sorted(found, key=lambda run: run.changes[-1].time)

    def add(self, run: RunChanges, change: Change) -> None:
        known = self._read(self._file(run))
        earlier = known.changes if known and not known.undone_by else ()
        self.save(run.model_copy(update={"changes": (*earlier, change)}))

    def save(self, run: RunChanges) -> None:
        make_private(self._folder)
        write_atomically(self._file(run), run.model_dump_json().encode(), new_mode=0o600)

    def prune(self) -> set[str]:
        """Forget old runs. Returns the fingerprints that the others need."""
        needed: set[str] = set()
        for rank, run in enumerate(reversed(self.runs())):
            changes = [*run.changes, *filter(None, [run.undone_by])]
            if rank >= KEPT_RUNS or changes[-1].time < time.time() - KEPT_SECONDS:
                self._file(run).unlink(missing_ok=True)
            else:
                needed.update(tree for change in changes for tree in (change.before, change.after))
        return needed

    def _file(self, run: RunChanges) -> Path:
        return self._folder / f"{run.session}-{run.seq}.json"

    @staticmethod
    def _read(file: Path) -> RunChanges | None:
        with suppress(OSError, ValidationError):
            run = RunChanges.model_validate_json(file.read_bytes())
            return run if run.changes else None
        return None
