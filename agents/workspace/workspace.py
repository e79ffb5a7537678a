"""A fingerprint is the id of a git tree of the project's files, so any two can be compared later."""

import asyncio
import os
import stat
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

from ...tools.code.walk import NOT_THE_PROJECTS, outer_patterns, relative_name, walk
from ...tools.common.secret_files import holds_token, is_secret
from ...tools.common.text import one_line
from ...tools.common.threads import in_thread
from ..config import Config
from .folder import project_folder
from .git import GitError, ShadowGit, UsersGit, fields

MAX_FILES = 100_000
MAX_KEPT_BYTES = 10_000_000
MAX_HASHED_BYTES = 50_000_000
MAX_PATHS_NAMED = 500


class Workspace:
    def __init__(self, config: Config, repository: Path | None = None) -> None:
        self.project, self.folder = config.project, config.folder
        # Waited for before each call that could change the project.
        self.claim: Callable[[], Awaitable[None]] | None = None
        self.on_fingerprint: Callable[[str], Awaitable[None]] | None = None
        self._has_project = config.has_project
        self._own_folder = config.home.data_folder
        self.git = ShadowGit(repository or project_folder(config) / "snapshots", self.project, config.environment)
        self.users_git = UsersGit(self.project, config.environment)
        # A goal's worktree ignores what its project does.
        self._rules_folder = config.main.project
        self._outer_patterns: list[str] | None = None
        self._ignored: set[str] = set()
        self._failure = ""
        self._turn = asyncio.Lock()
        self._ready = False
        self._too_large = False
        self._last = ""
        self._compared: dict[tuple[str, str], dict[str, str]] = {}

    async def fingerprint(self) -> str:
        """Empty if there can be none: without git, in a home folder, or with too many files."""
        async with self._turn:
            try:
                if (tree := await self._fingerprint()) and self.on_fingerprint:
                    await self.on_fingerprint(tree)
                return tree
            except (GitError, OSError) as error:
                self._failure = "git is not installed" if getattr(error, "filename", "") == "git" else str(error)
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

    async def stored(self, paths: Sequence[Path]) -> set[str]:
        """The files at or under `paths` whose content the last fingerprint has stored."""
        names = [relative_name(path, self.project) for path in paths if path.is_relative_to(self.project)]
        return (await self._listed(names if len(names) <= MAX_PATHS_NAMED else ["."]))[0] if names else set()

    async def unstored(self) -> list[Path]:
        """The files that are not ignored, and whose content it has not stored."""
        large = fields(await self._ask("ls-files", "-z", "--others", "--exclude-standard") or b"")
        return [self.project / name for name in (*large, *(await self._listed(["."]))[1])]

    async def unlisted(self) -> list[str]:
        """The files and folders that it leaves out altogether."""
        if self._too_large or not self._has_project:
            return []
        listed = fields(await self._ask("ls-files", "-z", "--others", "--directory", "--no-empty-directory") or b"")
        listed += [f"{folder}.git" for folder in await asyncio.to_thread(self.git.nested)]
        return [name for name in listed if not (self.project / name).is_relative_to(self._own_folder)]

    def why_no_checkpoints(self) -> str:
        if not self._has_project:
            return "A home or root folder is no project, so nothing here is checkpointed."
        if self._too_large:
            return f"A project of over {MAX_FILES:,} files is not checkpointed."
        return f"The project cannot be checkpointed: {one_line(self._failure, 200) or 'git took too long'}."

    async def is_due_for_pruning(self) -> bool:
        return bool(self._last) and await asyncio.to_thread(self.git.is_due_for_pruning)

    async def close(self) -> None:
        await asyncio.to_thread(self.git.close)

    async def _listed(self, names: Collection[str]) -> tuple[set[str], set[str]]:
        """The files there whose content is stored, and those of which there is only a hash."""
        rows = [row.partition("\t") for row in fields(await self._ask("ls-files", "-z", "-s", "--", *names) or b"")]
        blobs = {path: about.split()[1] for about, _, path in rows}
        try:
            missing = await self.git.missing(set(blobs.values())) if blobs else set()
        except (GitError, OSError):
            return set(), set(blobs)
        hashed = {path for path, blob in blobs.items() if blob in missing}
        return blobs.keys() - hashed, hashed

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
        patterns = await asyncio.to_thread(outer_patterns, self._rules_folder)
        has_new_rules = patterns != self._outer_patterns
        if has_new_rules:
            await asyncio.to_thread(self.git.ignore, patterns)
        kinds = (("--others", "--exclude-standard"), ("--modified",))
        names = set(fields(b"".join(await asyncio.gather(*(self.git("ls-files", "-z", *kind) for kind in kinds)))))
        if has_new_rules or any(name.endswith(".gitignore") for name in names):
            names |= await self._read_exceptions()
            self._outer_patterns = patterns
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

    async def _read_exceptions(self) -> set[str]:
        """Returns the ignored files that the user's repository tracks all the same, and that our index lacks.

        Others that were in our index before they were ignored stay there, so that undo can follow them.
        """
        listing = self.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        tracked, listed = await asyncio.gather(self.users_git.tracked_though_ignored(), listing)
        self._ignored = set(fields(listed)) - tracked
        return tracked - set(fields(listed))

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
            self.git.note_nested(nested)
            names.update(nested + name for name in walk(self.project / nested, stop))
        for name in sorted(name for name in names if not name.endswith("/")):
            path, group = self.project / name, gone
            with suppress(OSError):
                status = path.lstat()
                readable = stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK))
                if readable and status.st_size <= MAX_HASHED_BYTES:
                    # A hash is enough to show a change, and a secret is never copied.
                    is_private = name in self._ignored or is_secret(name) or holds_token(path)
                    group = hashed if is_private or status.st_size > MAX_KEPT_BYTES else kept
            group.append(name)
        return {
            "--force-remove": gone,
            "--add --remove --replace --info-only": hashed,
            "--add --remove --replace": kept,
        }
