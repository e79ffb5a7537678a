"""A backup of the user's git folder, in case a command wrecks it. Objects never change, so hard links keep them."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ...tools.common.files import locked, make_private
from .copies import MAX_COPIED_BYTES, duplicate, stamp_of
from .git import GitError, bare_variables, run_git

# A folder that changed this recently could change again without its time showing it.
SETTLED_NANOSECONDS = 100_000_000


class GitBackup:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._lock = folder, folder.with_suffix(".lock")
        self._variables = bare_variables(environment)
        self._room = 0

    def update(self, repository: Path) -> None:
        """Blocks. Raises OSError if the backup cannot be made whole."""
        with locked(self._lock):
            self._room = MAX_COPIED_BYTES
            try:
                self._mirror(repository, self._folder, are_objects=False)
            except OSError:
                shutil.rmtree(self._folder, ignore_errors=True)
                raise

    async def has_more_than(self, repository: Path) -> bool:
        """Whether history has gone from `repository` since the update. Packing it, or moving a branch, loses none."""
        verdict = await asyncio.to_thread(self._compare, repository)
        if verdict is not None:
            return verdict
        try:
            tips = await self._git(self._folder, "for-each-ref", "--format=%(objectname)")
            await self._git(
                repository, "rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin", stdin=tips
            )
        except (GitError, OSError) as error:
            return isinstance(error, GitError)
        return False

    def move_to(self, place: Path) -> None:
        """Blocks."""
        with locked(self._lock):
            make_private(place.parent)
            self._folder.rename(place)

    def _compare(self, repository: Path) -> bool | None:
        """None if only git can tell."""
        if not (self._folder / "HEAD").exists():
            return False
        for names in (["HEAD"], ["index"], ["refs", "packed-refs", "reftable"]):
            if _has_files(self._folder, names) and not _has_files(repository, names):
                return True
        if any((self._folder / name).is_dir() and not (repository / name).is_dir() for name in ("refs/heads", "logs")):
            return True
        return None if any(_missing(self._folder / "objects", repository / "objects")) else False

    def _mirror(self, source: Path, target: Path, *, are_objects: bool) -> None:
        changed = source.stat().st_mtime_ns
        holds_loose_objects = are_objects and source.parent.name == "objects" and len(source.name) == 2
        if holds_loose_objects and target.exists() and target.stat().st_mtime_ns == changed:
            return
        make_private(target)
        wanted = {entry.name: entry for entry in os.scandir(source) if not entry.name.endswith(".lock")}
        for gone in (path for path in target.iterdir() if path.name not in wanted):
            _remove(gone)
        for name, entry in wanted.items():
            with suppress(FileNotFoundError):  # Git is at work there.
                if entry.is_dir(follow_symlinks=False):
                    self._mirror(source / name, target / name, are_objects=are_objects or name == "objects")
                elif (entry.is_file() or entry.is_symlink()) and stamp_of(source / name) != stamp_of(target / name):
                    self._replace(source / name, target / name, link=are_objects)
        if holds_loose_objects and changed < time.time_ns() - SETTLED_NANOSECONDS:
            os.utime(target, ns=(changed, changed))

    def _replace(self, source: Path, target: Path, *, link: bool) -> None:
        status = source.lstat()
        self._room -= 0 if link and status.st_dev == target.parent.stat().st_dev else status.st_size
        if self._room < 0:
            raise OSError(0, f"It would take a copy of over {MAX_COPIED_BYTES // 10**9} GB")
        _remove(target)
        duplicate(source, target, link=link)

    async def _git(self, repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        variables = self._variables | {"GIT_DIR": str(repository), "GIT_NO_LAZY_FETCH": "1"}
        return await run_git(arguments, repository, variables, stdin=stdin)


def last_commit_time(repository: Path) -> float:
    """When a branch there was last moved; 0 if it has none. Blocks."""
    return max((path.lstat().st_mtime for path in (repository / "refs").rglob("*") if path.is_file()), default=0)


def restore(backup: Path, repository: Path, aside: Path) -> None:
    """What is left of `repository` goes `aside`. Blocks."""
    draft = repository.with_name(".aries-git.tmp")
    _remove(draft)
    shutil.copytree(backup, draft, symlinks=True)
    if os.path.lexists(repository):
        make_private(aside.parent)
        shutil.move(repository, aside)
    draft.rename(repository)
    shutil.rmtree(backup, ignore_errors=True)


def _has_files(folder: Path, names: list[str]) -> bool:
    return any(
        path.is_file() for name in names for paths in ([folder / name], (folder / name).rglob("*")) for path in paths
    )


def _missing(kept: Path, objects: Path) -> Iterator[bool]:
    for folder in kept.iterdir() if kept.is_dir() else ():
        try:
            if folder.stat().st_mtime_ns != (objects / folder.name).stat().st_mtime_ns:
                yield not set(os.listdir(folder)) <= set(os.listdir(objects / folder.name))  # noqa: PTH208
        except OSError:
            yield True


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
