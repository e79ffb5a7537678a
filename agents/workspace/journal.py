"""Which changes belong to which run: one small file for each run that changed something. All of it blocks."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from ...tools.common.files import locked, make_private, write_atomically
from ...tools.contract import Record

KEPT_RUNS = 100
KEPT_SECONDS = 30 * 86_400


class Change(Record):
    """The project around one call, one background command or one undo."""

    # Fingerprints; empty where the project can have none.
    before: str
    after: str = ""
    # When it ended, and when it began.
    time: float = 0
    began: float = 0
    # The name under which its copies are kept.
    id: str = ""
    # The branch of the user's own repository afterwards.
    branch: str = ""
    # The paths that the call plainly changes, and whether it can change no others.
    named: tuple[str, ...] = ()
    is_complete: bool = True
    in_background: bool = False
    # Files that differ but are not its doing: no longer ignored, say, or saved by somebody else meanwhile.
    revealed: tuple[str, ...] = ()
    # Files that were written after its run had ended or been killed, by whoever.
    late: tuple[str, ...] = ()
    # Files that were written where no checkpoint looks.
    uncovered: tuple[str, ...] = ()
    # The permissions of files that the call was about to remove. A fingerprint knows only what is executable.
    modes: dict[str, int] = Field(default_factory=dict)
    # Those of the files that stayed, where they changed: before and after.
    permissions: dict[str, tuple[int, int]] = Field(default_factory=dict)
    # Every ignored file was watched. If not, new files that look old may have been moved out from among them.
    is_watched: bool = True
    moved_in: tuple[str, ...] = ()
    # The call also changed branch, so its files may be another branch's.
    switched: bool = False
    # The git folder that it wrecked, of which a backup lies among its copies.
    repository: str = ""


def naming(change: Change) -> Callable[[str], bool]:
    """Says whether the call names a path, or a folder above it."""
    named = frozenset(change.named)
    return lambda path: path in named or not named.isdisjoint(map(str, Path(path).parents))


class RunChanges(Record):
    session: str
    # The number of the run's first event.
    seq: int
    title: str
    # Tells apart the commands that the user runs between two events.
    key: str = ""
    changes: tuple[Change, ...] = ()
    undone_by: Change | None = None
    # Undos that could not write every file.
    partly_undone_by: tuple[Change, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.session}-{self.seq}{self.key and f'-{self.key}'}"

    @property
    def undos(self) -> list[Change]:
        return [*self.partly_undone_by, *filter(None, [self.undone_by])]


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def runs(self) -> list[RunChanges]:
        """Oldest first. A command that a run left in the background does not make it the last."""
        found = filter(None, map(read_run, self._folder.glob("*.json")))
        return sorted(found, key=lambda run: max(c.began if c.in_background else c.time for c in run.changes))

    def add(self, run: RunChanges, change: Change) -> None:
        """Adding a change twice does no harm."""
        with locked(self._folder / "lock"):
            known = read_run(self._file(run))
            known = known if known and not known.undone_by else run.model_copy(update={"changes": ()})
            earlier = (other for other in known.changes if other.id != change.id)
            self.save(known.model_copy(update={"changes": (*earlier, change)}))

    def save(self, run: RunChanges) -> None:
        write_run(self._file(run), run)

    def forget_words(self, session: str, from_seq: int = 0) -> None:
        """Blank the titles of a session's runs from that event on. They can still be undone."""
        for run in filter(None, map(read_run, self._folder.glob(f"{session}-*.json"))):
            if run.seq >= from_seq and run.title:
                self.save(run.model_copy(update={"title": ""}))

    def prune(self) -> Iterator[tuple[Change, bool]]:
        """Forget old runs. Gives every change, and whether it is still needed."""
        for rank, run in enumerate(reversed(self.runs())):
            changes = [*run.changes, *run.undos]
            is_needed = rank < KEPT_RUNS and changes[-1].time >= time.time() - KEPT_SECONDS
            if not is_needed:
                self._file(run).unlink(missing_ok=True)
            yield from ((change, is_needed) for change in changes)

    def _file(self, run: RunChanges) -> Path:
        return self._folder / f"{run.name}.json"


def write_run(file: Path, run: RunChanges) -> None:
    make_private(file.parent)
    # A name that is not UTF-8 has surrogates, which only the standard library's JSON carries.
    write_atomically(file, json.dumps(run.model_dump()).encode(), new_mode=0o600)


def read_run(file: Path) -> RunChanges | None:
    with suppress(OSError, ValueError):
        run = RunChanges.model_validate(json.loads(file.read_bytes()))
        return run if run.changes else None
    return None
