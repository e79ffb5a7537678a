"""A fingerprint is the id of a git tree of the project's files, so any two can be compared later."""

import asyncio
import os
import stat
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from threading import Event

from ...tools.code.walk import NOT_THE_PROJECTS, relative_name, walk
from ...tools.secrets import holds_token, is_secret
from ...tools.threads import in_thread
from ..config import Config
from .branch import current_branch, git_folder
from .folder import project_folder
from .git import GitError, ShadowGit, fields
from .journal import Change, Journal, RunChanges

MAX_FILES = 100_000
MAX_KEPT_BYTES = 10_000_000
MAX_HASHED_BYTES = 50_000_000
MAX_MODES_KEPT = 2000
# A file's times come from a coarser clock than ours.
CLOCK_SLACK_SECONDS = 0.02


@dataclass(frozen=True)
class Checkpoint:
    """A fingerprint, and what it does not hold about the files that a call is going to change."""

    fingerprint: str = ""
    branch: str = ""
    uncovered: tuple[str, ...] = ()
    modes: Mapping[str, int] = field(default_factory=dict)


class Workspace:
    def __init__(self, config: Config, repository: Path | None = None) -> None:
        self.project = config.project
        # Waited for before each call that could change the project.
        self.claim: Callable[[], Awaitable[None]] | None = None
        self._has_project = config.has_project
        self._own_folder = config.home.data_folder
        self.git = ShadowGit(repository or project_folder(config) / "snapshots", self.project, config.environment)
        self.journal = Journal(project_folder(config) / "runs")
        self._turn = asyncio.Lock()
        self._ready = False
        self._too_large = False
        self._knows_tracked = False
        self._last = ""
        self._compared: dict[tuple[str, str], dict[str, str]] = {}

    async def fingerprint(self) -> str:
        """Empty if there can be none: without git, in a home folder, or with too many files."""
        async with self._turn:
            try:
                return await self._fingerprint()
            except (GitError, OSError):
                return ""

    async def changes(self, before: str, after: str) -> dict[str, str] | None:
        """The paths that differ between two fingerprints, each with A, D, M or T. None if that cannot be told."""
        if not before or not after:
            return None
        if before != after and (before, after) not in self._compared:
            if (listed := await self._ask("diff-tree", "-r", "-z", "--name-status", before, after)) is None:
                return None
            rows = fields(listed)
            self._compared[before, after] = dict(zip(rows[1::2], rows[::2], strict=True))
        return self._compared.get((before, after), {})

    async def content(self, fingerprint: str, path: str) -> bytes | None:
        """A file as it was, if it existed and was kept."""
        return await self._ask("cat-file", "blob", f"{fingerprint}:{path}")

    async def checkpoint(self, at_risk: Sequence[Path]) -> Checkpoint:
        """Before a call that plainly changes or removes the paths `at_risk`."""
        if self.claim:
            await self.claim()
        if not (fingerprint := await self.fingerprint()):
            return Checkpoint()
        lost = await self.uncovered(at_risk, just_checkpointed=True)
        return await asyncio.to_thread(
            lambda: Checkpoint(fingerprint, current_branch(self.project), tuple(lost), self._modes(at_risk))
        )

    async def note(self, run: RunChanges, before: Checkpoint, after: str, written: Sequence[str], began: float) -> None:
        """Put one call's change in the journal, for undo. `written` is what the call itself says that it wrote."""
        changes = await self.changes(before.fingerprint, after)
        if changes is None or not (changes or written or before.uncovered):
            return

        def add() -> None:
            status = {path: _status(self.project / path) for path in before.uncovered}
            lost = [path for path, now in status.items() if not now or now.st_ctime >= began - CLOCK_SLACK_SECONDS]
            # What was there before the call, where no checkpoint looks, is not the call's to take back.
            added = [path for path, how in changes.items() if how == "A"]
            ignores_changed = any(Path(path).name == ".gitignore" for path in changes)
            old = [
                path
                for path in added
                if (lost or ignores_changed) and _is_older(self.project / path, began, moved=bool(lost))
            ]
            branch = current_branch(self.project)
            change = Change(
                before=before.fingerprint,
                after=after,
                time=time.time(),
                branch=branch,
                revealed=tuple(old),
                uncovered=tuple(dict.fromkeys([*(path for path in written if path not in changes), *lost])),
                modes={path: mode for path, mode in before.modes.items() if changes.get(path) == "D"},
                switched=before.branch not in ("", branch),
            )
            if changes or change.uncovered:
                self.journal.add(run, change)

        await asyncio.to_thread(add)

    async def uncovered(self, paths: Sequence[Path], *, just_checkpointed: bool = False) -> list[str]:
        """What exists at or under `paths` and could not be brought back."""
        present = await asyncio.to_thread(lambda: [path for path in paths if os.path.lexists(path)])
        inside = [relative_name(path, self.project) for path in present if path.is_relative_to(self.project)]
        if present and not (just_checkpointed or await self.fingerprint()):
            return [relative_name(path, self.project) for path in present]
        lost = [str(path) for path in present if not path.is_relative_to(self.project)]
        if inside:
            # Whatever a fingerprint has just left out of the index is not covered.
            lost += fields(
                await self._ask("ls-files", "-z", "--others", "--directory", "--no-empty-directory", "--", *inside)
                or b""
            )
            rows = [
                row.partition("\t") for row in fields(await self._ask("ls-files", "-z", "-s", "--", *inside) or b"")
            ]
            missing = await self.git.missing({about.split()[1] for about, _, _ in rows})
            lost += [path for about, _, path in rows if about.split()[1] in missing]
        return [path for path in lost if not any(part.endswith(("_cache", "__pycache__")) for part in Path(path).parts)]

    def why_no_checkpoints(self) -> str:
        if not self._has_project:
            return "A home or root folder is no project, so nothing here is checkpointed."
        return f"A project of over {MAX_FILES:,} files is not checkpointed." if self._too_large else ""

    async def close(self) -> None:
        with suppress(GitError, OSError):  # Pruning can wait for another day.
            is_due = await asyncio.to_thread(self.git.is_due_for_pruning)
            if self._last and is_due:
                await self.git.prune(await asyncio.to_thread(self.journal.prune))
        await asyncio.to_thread(self.git.close)

    async def _ask(self, *arguments: str) -> bytes | None:
        try:
            async with self._turn:
                await self._prepare()
            return await self.git(*arguments)
        except (GitError, OSError):
            return None

    async def _fingerprint(self) -> str:
        if self._too_large or not self._has_project:
            return ""
        await self._prepare()
        listed = await self.git("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        names = set(fields(listed)) | await self._tracked_though_ignored()
        if not names and self._last:
            return self._last
        self._last = ""
        groups = await in_thread(lambda stop: self._sort(names, stop))
        if sum(map(len, groups.values())) > MAX_FILES:
            self._too_large = True
            return ""
        for options, paths in groups.items():
            if paths:
                listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
                await self.git("update-index", "-z", *options.split(), "--stdin", stdin=listing)
        self._last = (await self.git("write-tree", "--missing-ok")).decode().strip()
        return self._last

    async def _tracked_though_ignored(self) -> set[str]:
        """Files that were added to the user's repository by force. Once in our own index, they stay there."""
        if self._knows_tracked:
            return set()
        self._knows_tracked = True
        try:
            index = await asyncio.to_thread(lambda: git_folder(self.project) / "index")
            return set(
                fields(await self.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard", index=index))
            )
        except (GitError, OSError, ValueError):
            return set()

    def _modes(self, paths: Sequence[Path]) -> dict[str, int]:
        inside = [path for path in paths if path.is_relative_to(self.project)]
        files = chain(inside, *(path.rglob("*") for path in inside if not path.is_symlink()))
        found = ((path, _status(path)) for path in islice(files, MAX_MODES_KEPT))
        return {
            str(path.relative_to(self.project)): stat.S_IMODE(status.st_mode)
            for path, status in found
            if status and stat.S_ISREG(status.st_mode)
        }

    async def _prepare(self) -> None:
        if not self._ready:
            excluded = [*sorted(NOT_THE_PROJECTS), ".venv/", "venv/", ".aries-*.tmp"]
            if self._own_folder.is_relative_to(self.project):
                excluded.append(f"/{self._own_folder.relative_to(self.project)}/")
            await asyncio.to_thread(self.git.prepare, excluded)
            self._ready = True

    def _sort(self, names: set[str], stop: Event) -> dict[str, list[str]]:
        """Changed paths, by the options with which git is to take them in."""
        gone: list[str] = []
        hashed: list[str] = []
        kept: list[str] = []
        for nested in [name for name in names if name.endswith("/")]:  # Git does not look into another repository.
            names.update(nested + name for name in walk(self.project / nested, stop))
        for name in sorted(name for name in names if not name.endswith("/")):
            path, group = self.project / name, gone
            with suppress(OSError):
                status = path.lstat()
                readable = stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK))
                if readable and status.st_size <= MAX_HASHED_BYTES:
                    # A hash is enough to show a change, and a secret is never copied.
                    group = hashed if is_secret(name) or holds_token(path) or status.st_size > MAX_KEPT_BYTES else kept
            group.append(name)
        return {
            "--force-remove": gone,
            "--add --remove --replace --info-only": hashed,
            "--add --remove --replace": kept,
        }


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except OSError:
        return None


def _is_older(path: Path, moment: float, *, moved: bool) -> bool:
    """A move renews a file's ctime. Its mtime is weaker proof, since an unpacked archive has old ones too."""
    status = _status(path)
    return bool(status and (status.st_mtime if moved else status.st_ctime) < moment - CLOCK_SLACK_SECONDS)
