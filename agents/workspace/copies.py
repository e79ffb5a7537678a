"""Copies of the files that no fingerprint holds: ignored, secret, large or outside the project. All of it blocks.

They are not hashed. A file is known by its stamp, which is its size and its time of change.
"""

import json
import math
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...tools.code.walk import NOT_THE_PROJECTS, relative_name
from ...tools.common.files import draft_beside, make_private, write_atomically
from .footprint import Footprint

MAX_FILES = 200_000
MAX_COPIED_BYTES = 2_000_000_000
# A moved file lives on, and may then be changed under its link. So up to this much is copied too.
MOVED_BYTES_COPIED = 100_000_000
MAX_WATCHED = 5000
MAX_WATCHED_IN_FOLDER = 1000
KEPT_SECONDS = 7 * 86_400
KEPT_BYTES = 10_000_000_000

NO_FILE, FOLDER = "", "folder"
# In place of a stamp: the file was in the fingerprint, and has grown too large for one.
OUTGROWN = "outgrown"
# In place of a stamp: a folder that is watched only as a whole.
WHOLE = "whole"

_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})


class Kept(NamedTuple):
    before: str
    after: str = NO_FILE
    # The name of the copy; empty if there is none.
    copy: str = ""


class _AtRisk(NamedTuple):
    path: Path
    can_be_linked: bool
    # What a copy would take; None if none can be made.
    cost: int | None


def stamp_of(path: Path) -> str:
    try:
        status = path.lstat()
    except OSError:
        return NO_FILE
    if stat.S_ISLNK(status.st_mode):
        return f"link {path.readlink()}"
    return FOLDER if stat.S_ISDIR(status.st_mode) else f"{status.st_size} {status.st_mtime_ns}"


class Copies:
    """A folder for each change, with the copies and a list of them."""

    def __init__(self, folder: Path, project: Path) -> None:
        self._folder, self._project = folder, project

    def folder_of(self, change: str) -> Path:
        return self._folder / change

    def beyond_keeping(self, footprint: Footprint) -> list[str]:
        if not (footprint.at_risk):
            return []
        return [relative_name(file.path, self._project) for file in self._at_risk(footprint) if file.cost is None]

    def keep(
        self, change: str, footprint: Footprint, is_stored: Callable[[str], bool], unlisted: Iterable[str]
    ) -> bool:
        """Before a call. Of the `unlisted` paths only the stamps are kept, so that a loss can at least be named.

        Returns False if those were too many to watch one by one.
        """
        folder = self.folder_of(change)
        watched, is_all = self._watched(unlisted)
        kept = {self._name(path): Kept(WHOLE if stamp_of(path) == FOLDER else stamp_of(path)) for path in watched}
        if footprint.removes_unnamed:
            files = [path for path in watched if kept[self._name(path)].before != WHOLE]
            footprint = replace(footprint, removed=[*footprint.removed, *files])
        kept |= {self._name(path): Kept(NO_FILE) for path in footprint.paths if not os.path.lexists(path)}
        for number, file in enumerate(self._at_risk(footprint, is_stored)):
            before, copy = stamp_of(file.path), ""
            if file.cost is not None and before != FOLDER:
                with suppress(OSError):
                    make_private(folder)
                    duplicate(file.path, folder / str(number), link=file.can_be_linked)
                    copy = str(number)
            kept[self._name(file.path)] = Kept(before, copy=copy)
        self._save(change, kept)
        return is_all

    def settle(self, change: str, differences: Mapping[str, str]) -> dict[str, Kept]:
        """After the call: drop all that it left alone, and what the fingerprints tell of just as well."""
        changed: dict[str, Kept] = {}
        for name, kept in self.of(change).items():
            after = stamp_of(self._project / name)
            is_news = after != kept.before and (kept.before, after) != (WHOLE, FOLDER)
            if (kept.before, after) == (NO_FILE, FOLDER):
                changed |= self._all_new_in(name, differences)
                continue
            # A file that was too large for the first fingerprint looks new in the second.
            is_known = name in differences and (differences[name] != "A" or kept.before == NO_FILE)
            if is_news and (kept.copy or not is_known):
                is_intact = kept.copy and stamp_of(self.folder_of(change) / kept.copy) == kept.before
                changed[name] = Kept(kept.before, after, kept.copy if is_intact else "")
            if kept.copy and not (name in changed and changed[name].copy):
                (self.folder_of(change) / kept.copy).unlink(missing_ok=True)
        for name in (name for name, how in differences.items() if how == "D" and name not in changed):
            if (after := stamp_of(self._project / name)) not in (NO_FILE, FOLDER):
                changed[name] = Kept(OUTGROWN, after)
        self._save(change, changed)
        return changed

    def of(self, change: str) -> dict[str, Kept]:
        try:
            listed = json.loads((self.folder_of(change) / "files.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return {name: Kept(*fields) for name, fields in listed.items()}

    def prune(self) -> None:
        """The list stays, so that undo can name what has expired."""
        room = KEPT_BYTES
        folders = self._folder.iterdir() if self._folder.is_dir() else ()
        for made, folder in sorted(((folder.stat().st_mtime, folder) for folder in folders), reverse=True):
            copies = [path for path in _leaves(folder) if path.name != "files.json"]
            is_newest, room = room == KEPT_BYTES, room - sum(path.lstat().st_size for path in copies)
            if made < time.time() - KEPT_SECONDS or (room < 0 and not is_newest):
                for path in (child for child in folder.iterdir() if child.name != "files.json"):
                    shutil.rmtree(path) if stamp_of(path) == FOLDER else path.unlink()

    def remove(self, change: str) -> None:
        shutil.rmtree(self.folder_of(change), ignore_errors=True)

    def _watched(self, unlisted: Iterable[str]) -> tuple[list[Path], bool]:
        watched: list[Path] = []
        is_all = True
        for root in (self._project / name for name in unlisted):
            files = list(islice(_watched_in(root), MAX_WATCHED_IN_FOLDER + 1))
            fits = len(files) <= max(min(MAX_WATCHED_IN_FOLDER, MAX_WATCHED - len(watched)), 1)
            watched += files if fits else [root]
            is_all &= fits
        return watched[: 2 * MAX_WATCHED], is_all and len(watched) <= 2 * MAX_WATCHED

    def _all_new_in(self, folder: str, differences: Mapping[str, str]) -> dict[str, Kept]:
        """For one that the call has made."""
        paths = list(islice(_leaves(self._project / folder), MAX_WATCHED + 1))
        new = (path for path in paths if len(paths) <= MAX_WATCHED and self._name(path) not in differences)
        return {self._name(path): Kept(NO_FILE, stamp_of(path)) for path in new}

    def _name(self, path: Path) -> str:
        return relative_name(path, self._project)

    def _save(self, change: str, kept: dict[str, Kept]) -> None:
        folder = self.folder_of(change)
        if kept:
            make_private(folder)
            write_atomically(folder / "files.json", json.dumps(kept).encode(), new_mode=0o600)
        else:
            with suppress(OSError):
                (folder / "files.json").unlink()
                folder.rmdir()

    def _at_risk(self, footprint: Footprint, is_stored: Callable[[str], bool] = lambda _: False) -> Iterator[_AtRisk]:
        place = next(folder for folder in (self._folder, *self._folder.parents) if folder.exists())
        device, room = place.stat().st_dev, min(MAX_COPIED_BYTES, shutil.disk_usage(place).free // 2)
        seen: set[Path] = set()
        copied = 0
        groups = ((footprint.written, math.inf), (footprint.moved, MOVED_BYTES_COPIED), (footprint.removed, -1))
        for root, copy_up_to in ((path, limit) for paths, limit in groups for path in paths):
            for path in _leaves(root, but=(self._project / ".git", self._folder)):
                if path in seen or is_stored(self._name(path)):
                    continue
                if len(seen) == MAX_FILES:
                    yield _AtRisk(root, False, None)
                    break
                seen.add(path)
                with suppress(FileNotFoundError):
                    status = path.lstat()
                    can_be_linked = status.st_dev == device and copied + status.st_size > copy_up_to
                    cost = 0 if can_be_linked else status.st_size
                    is_possible = copied + cost <= room and (path.is_symlink() or os.access(path, os.R_OK))
                    copied += cost * is_possible
                    yield _AtRisk(path, can_be_linked, cost if is_possible else None)


def duplicate(source: Path, target: Path, *, link: bool) -> None:
    """With its stamp and permissions."""
    if link and not source.is_symlink():
        with suppress(OSError):  # Not every file system has hard links.
            target.hardlink_to(source)
            return
    shutil.copy2(source, target, follow_symlinks=False)


def put_back(copy: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        duplicate(copy, draft, link=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _leaves(root: Path, but: Collection[Path] = ()) -> Iterator[Path]:
    """The files, links and empty folders at or under `root`."""
    with suppress(OSError):
        mode = root.lstat().st_mode
        if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            yield root
        elif stat.S_ISDIR(mode) and root.name not in _CACHES and root not in but:
            children = sorted(root.iterdir())
            yield from (leaf for child in children for leaf in _leaves(child, but)) if children else [root]


def _watched_in(root: Path) -> Iterator[Path]:
    """Installed packages are many, and only their going as a whole is worth a word."""
    if root.name in _CACHES or root.name.endswith(".tmp"):
        return
    if stamp_of(root) != FOLDER or root.name in NOT_THE_PROJECTS or (root / "pyvenv.cfg").exists():
        yield root
        return
    with suppress(OSError):
        yield from (path for child in sorted(root.iterdir()) for path in _watched_in(child))
