"""Writing what a reversal has worked out."""

import asyncio
import os
import stat
from contextlib import suppress
from pathlib import Path

from ...tools.files import write_atomically
from .copies import FOLDER, NO_FILE, put_back
from .git import ABSENT, Entry, ShadowGit
from .reversal import Reversal

_IN_THE_WAY = "something else is in its place now"


async def carry_out(git: ShadowGit, project: Path, reversal: Reversal) -> None:
    """A file that cannot be written moves to `left` and `failed`."""
    wanted = {target.blob for _, target in reversal.files.values() if target != ABSENT}
    blobs = await git.blobs(wanted) if wanted else {}

    def write(name: str) -> None:
        if (project / name).parent.resolve() != (project / name).parent:
            raise OSError(_IN_THE_WAY)
        if name in reversal.copies:
            _put_copy(project, name, *reversal.copies[name])
            return
        current, target = reversal.files[name]
        _put(project, name, current, target, blobs.get(target.blob, b""))
        if current == ABSENT and target.is_file and name in reversal.modes:
            (project / name).chmod(reversal.modes[name])

    def write_all() -> None:
        verbs = reversal.verbs
        # Deletions first: a folder may have to make room for a file.
        for name in sorted([*reversal.files, *reversal.copies], key=lambda name: verbs[name] != "delete"):
            try:
                write(name)
            except OSError as error:
                reversal.files.pop(name, None)
                reversal.copies.pop(name, None)
                reversal.left[name] = error.strerror or str(error)
                reversal.failed.add(name)

    await asyncio.to_thread(write_all)


def _put_copy(project: Path, name: str, current: str, target: str, copy: Path | None) -> None:
    path = project / name
    if copy:
        put_back(copy, path)
        return
    if current != NO_FILE:
        path.rmdir() if current == FOLDER else path.unlink()
    if target == FOLDER:
        path.mkdir(parents=True, exist_ok=True)
    else:
        _remove_empty_parents(project, path)


def _put(project: Path, name: str, current: Entry, target: Entry, data: bytes) -> None:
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
