"""A fingerprint is the id of a git tree of the project's files, so any two can be compared later."""

import asyncio
import os
import stat
from contextlib import suppress
from threading import Event

from ...tools.code.walk import NOT_THE_PROJECTS, walk
from ...tools.secrets import is_secret
from ...tools.threads import in_thread
from ..config import Config
from .folder import project_folder
from .git import GitError, ShadowGit

MAX_FILES = 100_000
MAX_KEPT_BYTES = 2_000_000
MAX_HASHED_BYTES = 50_000_000


class Workspace:
    def __init__(self, config: Config) -> None:
        self.project = config.project
        self._has_project = config.has_project
        self._own_folder = config.home.data_folder
        self._git = ShadowGit(project_folder(config) / "snapshots", self.project, config.environment)
        self._turn = asyncio.Lock()
        self._ready = False
        self._too_large = False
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
            fields = [os.fsdecode(field) for field in listed.split(b"\0")[:-1]]
            self._compared[before, after] = dict(zip(fields[1::2], fields[::2], strict=True))
        return self._compared.get((before, after), {})

    async def content(self, fingerprint: str, path: str) -> bytes | None:
        """A file as it was, if it existed and was kept."""
        return await self._ask("cat-file", "blob", f"{fingerprint}:{path}")

    async def _ask(self, *arguments: str) -> bytes | None:
        try:
            async with self._turn:
                await self._prepare()
            return await self._git(*arguments)
        except (GitError, OSError):
            return None

    async def close(self) -> None:
        await asyncio.to_thread(self._git.close)

    async def _fingerprint(self) -> str:
        if self._too_large or not self._has_project:
            return ""
        await self._prepare()
        listed = await self._git("ls-files", "-z", "--others", "--modified", "--exclude-standard")
        names = set(map(os.fsdecode, listed.split(b"\0")[:-1]))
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
                await self._git("update-index", "-z", *options.split(), "--stdin", stdin=listing)
        self._last = (await self._git("write-tree", "--missing-ok")).decode().strip()
        return self._last

    async def _prepare(self) -> None:
        if not self._ready:
            excluded = [*sorted(NOT_THE_PROJECTS), ".venv/", "venv/", ".aries-*.tmp"]
            if self._own_folder.is_relative_to(self.project):
                excluded.append(f"/{self._own_folder.relative_to(self.project)}/")
            await asyncio.to_thread(self._git.prepare, excluded)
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
                    group = hashed if is_secret(name) or status.st_size > MAX_KEPT_BYTES else kept
            group.append(name)
        return {
            "--force-remove": gone,
            "--add --remove --replace --info-only": hashed,
            "--add --remove --replace": kept,
        }
