"""What taking some changes back would do, and why a file may have to stay as it is."""

import asyncio
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...tools.code.walk import relative_name
from ...tools.common.files import write_atomically
from .copies import FOLDER, NO_FILE, put_back, stamp_of
from .git import ABSENT, ShadowGit, TreeEntry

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


_IN_THE_WAY = "something else is in its place now"


async def carry_out(git: ShadowGit, project: Path, reversal: Reversal) -> None:
    """A file that cannot be written moves to `left` and `failed`."""
    wanted = {target.blob for _, target in reversal.files.values() if target != ABSENT}
    await asyncio.to_thread(_write_all, project, reversal, await git.blobs(wanted) if wanted else {})


def _write_all(project: Path, reversal: Reversal, blobs: Mapping[str, bytes]) -> None:
    verbs = reversal.verbs
    # Files that go back to where they were moved from, and where they are now.
    sources = {name: relative_name(copy.source, project) for name, copy in reversal.copies.items() if copy.source}
    moves = {name: source for name, source in sources.items() if source in verbs}
    # Those first, and then deletions: a folder may have to make room for a file.
    for name in sorted(verbs.keys() - {".git"}, key=lambda name: (name not in moves, verbs[name] != "delete", name)):
        try:
            if name not in reversal.failed:
                _write(project, name, reversal, blobs)
        except OSError as error:
            for failed in filter(None, [name, moves.get(name)]):
                reversal.leave(failed, error.strerror or str(error))
                reversal.failed.add(failed)


def _write(project: Path, name: str, reversal: Reversal, blobs: Mapping[str, bytes]) -> None:
    path = project / name
    if path.parent.resolve() != path.parent:
        raise OSError(_IN_THE_WAY)
    if name in reversal.copies:
        _put_copy(project, path, reversal.copies[name])
    elif name in reversal.files:
        current, target = reversal.files[name]
        _put(project, name, current, target, blobs.get(target.blob, b""))
        if current == ABSENT and target.is_file and name in reversal.modes:
            path.chmod(reversal.modes[name])
    if name in reversal.permissions and path.exists():
        path.chmod(reversal.permissions[name])


def _put_copy(project: Path, path: Path, replacement: Replacement) -> None:
    if replacement.source:
        if stamp_of(replacement.source) != replacement.then:
            raise OSError("its copy has changed")
        put_back(replacement.source, path)
        return
    if replacement.now != NO_FILE:
        path.rmdir() if replacement.now == FOLDER else path.unlink()
    if replacement.then == FOLDER:
        path.mkdir(parents=True, exist_ok=True)
    else:
        _remove_empty_parents(project, path)


def _put(project: Path, name: str, current: TreeEntry, target: TreeEntry, data: bytes) -> None:
    path = project / name
    if current == ABSENT and os.path.lexists(path):
        raise OSError(_IN_THE_WAY)
    if current != ABSENT and not (current.is_file and target.is_file):
        path.unlink()
    if target == ABSENT:
        _remove_empty_parents(project, path)
    elif not target.is_file:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(data))
    else:
        write_atomically(path, data)
        if current.is_executable != target.is_executable:
            mode = stat.S_IMODE(path.stat().st_mode)
            path.chmod(mode | (mode & 0o444) >> 2 if target.is_executable else mode & ~0o111)


def _remove_empty_parents(project: Path, path: Path) -> None:
    with suppress(OSError, ValueError):
        for folder in path.relative_to(project).parents[:-1]:
            (project / folder).rmdir()
