"""Looks at the project before a call, keeping all that it could destroy, and afterwards, to see what it did."""

import asyncio
import os
import secrets
import stat
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from ...tools.code.walk import relative_name
from ...tools.sandbox.repository import GitPaths
from ..config import Config
from .copies import WHOLE, Copies, Kept
from .folder import project_folder
from .footprint import Footprint
from .git import current_branch
from .git_backup import GitBackup
from .journal import Change, naming
from .workspace import Workspace

MAX_MODES_KEPT = 2000
# A file's times come from a coarser clock than ours.
CLOCK_SLACK_SECONDS = 0.02
# A command outlives a kill of Aries by a moment, in which it may still write the files that it names.
DYING_SECONDS = 1


class Checkpoints:
    def __init__(self, config: Config, workspace: Workspace) -> None:
        self.copies = Copies(project_folder(config) / "copies", config.project)
        self._workspace = workspace
        self._project = config.project
        self._backup = GitBackup(project_folder(config) / "git-backup", config.environment)
        self._guards_git = config.has_project and not config.origin

    async def before(self, footprint: Footprint) -> tuple[Change, str]:
        """The change that is about to begin, and a warning if undo will miss some of it."""
        workspace, name = self._workspace, secrets.token_hex(6)
        is_complete = footprint.is_complete and self._project not in footprint.paths
        before, unlisted, (repository, warning) = await asyncio.gather(
            workspace.fingerprint(),
            asyncio.sleep(0, list[str]()) if is_complete else workspace.unlisted(),
            asyncio.to_thread(self._back_up_git, self._guards_git and not is_complete),
        )
        named = [relative_name(path, self._project) for path in footprint.paths if path != self._project]
        stored: set[str] = set()
        if before:
            if footprint.discards_unignored:
                footprint = replace(footprint, removed=[*footprint.removed, *await workspace.unstored()])
            stored = await workspace.stored(footprint.at_risk)
        else:
            warning = f"{workspace.why_no_checkpoints()} Undo covers only the files that a call plainly names."
        is_watched = False
        try:
            is_watched = await asyncio.to_thread(self.copies.keep, name, footprint, stored.__contains__, unlisted)
        except OSError as error:
            warning = f"Undo will miss ignored and large files, which cannot be copied: {error.strerror}."
        branch, modes = await asyncio.to_thread(lambda: (current_branch(self._project), self._modes(footprint.paths)))
        facts = {"branch": branch, "modes": modes, "named": named, "is_complete": is_complete, "repository": repository}
        return Change.model_validate(
            facts | {"is_watched": is_watched, "id": name, "before": before, "began": time.time()}
        ), warning

    async def after(self, begun: Change, written: Sequence[str] = ()) -> tuple[Change, bool]:
        """The change as it has turned out, and whether there is anything to it.

        `written` is what the call itself says that it wrote. If `begun` has a time, its run ended or died then.
        """
        after = await self._workspace.fingerprint() if begun.before else ""
        changes = await self._workspace.changes(begun.before, after) or {}
        kept = await asyncio.to_thread(self.copies.settle, begun.id, changes)
        is_named = naming(begun)
        lost = tuple(path for path in written if path not in changes and path not in kept and not is_named(path))
        named, repository = tuple(dict.fromkeys([*begun.named, *written])), await self._wrecked_repository(begun)
        change = begun.model_copy(update={"after": after, "named": named, "uncovered": lost, "repository": repository})
        change = await asyncio.to_thread(self._examined, change, changes, kept)
        is_notable = lost or repository or change.switched or change.permissions or change.moved_in
        return change, bool(changes.keys() - set(change.revealed) or kept or is_notable)

    def _back_up_git(self, is_needed: bool) -> tuple[str, str]:
        """The folder that now has a backup, or else a warning."""
        found = GitPaths.around(self._project) if is_needed else None
        if not found or not found.is_genuine:
            return "", ""
        try:
            self._backup.update(found.common)
        except OSError as error:
            return "", f"Undo could not bring back git's own folder, of which there is no backup: {error.strerror}."
        return str(found.common), ""

    async def _wrecked_repository(self, change: Change) -> str:
        with suppress(OSError):
            if change.repository and await self._backup.has_more_than(Path(change.repository)):
                await asyncio.to_thread(self._backup.move_to, self.copies.folder_of(change.id) / "git")
                return change.repository
        return ""

    def _examined(self, change: Change, changes: Mapping[str, str], kept: Mapping[str, Kept]) -> Change:
        """With what only this moment can tell."""
        branch, is_named = current_branch(self._project), naming(change)
        added = [path for path, how in changes.items() if how == "A" and not is_named(path)]
        is_blind = not change.is_watched or any(file.before == WHOLE for file in kept.values())
        moved_in = [path for path in added if is_blind and _is_older(self._project / path, change.began, moved=True)]
        foreign = {*moved_in, *self._foreign(change, changes)}
        modes = self._modes([self._project / path for path in change.named]) if change.modes else {}
        facts = {
            "revealed": tuple(foreign),
            "late": tuple(path for path in {*changes, *kept} - foreign if self._is_late(change, path, is_named(path))),
            "modes": {path: mode for path, mode in change.modes.items() if changes.get(path) == "D"},
            "permissions": {
                path: (mode, modes[path]) for path, mode in change.modes.items() if modes.get(path, mode) != mode
            },
            "moved_in": () if change.is_complete else tuple(moved_in),
            "switched": change.branch not in ("", branch) and not change.repository,
            "branch": "" if change.repository else branch,
            "time": change.time if change.time and not change.in_background else time.time(),
        }
        return change.model_copy(update=facts)

    def _foreign(self, change: Change, changes: Mapping[str, str]) -> set[str]:
        foreign, is_named = set(), naming(change)
        if change.is_complete and (unnamed := [path for path in changes if not is_named(path)]):
            files = {_identity(self._project / name) for name in change.named} - {None}
            foreign = {path for path in unnamed if _identity(self._project / path) not in files}
        # What was there before the call, where no checkpoint looks, is not the call's to take back.
        if any(Path(path).name == ".gitignore" for path in changes):
            added = (path for path, how in changes.items() if how == "A")
            foreign |= {path for path in added if _is_older(self._project / path, change.began, moved=False)}
        return foreign

    def _is_late(self, change: Change, path: str, is_named: bool) -> bool:
        if not change.time or (is_named and change.in_background):
            return False
        status = _status(self._project / path)
        if not status:  # Only a command that lives on can have removed it later.
            return change.in_background and _nearest_folder(self._project / path).stat().st_mtime > change.time
        return status.st_ctime > change.time + (DYING_SECONDS if is_named else CLOCK_SLACK_SECONDS)

    def _modes(self, paths: Collection[Path]) -> dict[str, int]:
        inside = [path for path in paths if path.is_relative_to(self._project)]
        files = chain(inside, *(path.rglob("*") for path in inside if not path.is_symlink()))
        found = ((path, _status(path)) for path in islice(files, MAX_MODES_KEPT))
        return {
            str(path.relative_to(self._project)): stat.S_IMODE(status.st_mode)
            for path, status in found
            if status and stat.S_ISREG(status.st_mode)
        }


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except OSError:
        return None


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in path.parents if folder.exists())


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all hard links of a file."""
    return (status.st_dev, status.st_ino) if (status := _status(path)) else None


def _is_older(path: Path, moment: float, *, moved: bool) -> bool:
    """A move renews a file's ctime. Its mtime is weaker proof, since an unpacked archive has old ones too."""
    status = _status(path)
    return bool(status and (status.st_mtime if moved else status.st_ctime) < moment - CLOCK_SLACK_SECONDS)
