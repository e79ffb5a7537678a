"""Questions to the user's own repository, which change nothing there."""

import asyncio
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from aries.tools.code.walk import git_folder, global_ignore_file, repository_of

from .git import ABSENT, GitError, bare_variables, fields, run_git

MAX_COMMITS_READ = 1000
MAX_PATHS_NAMED = 500


def current_branch(project: Path) -> str:
    """Empty without a repository. Blocks."""
    with suppress(OSError, ValueError):
        head = (git_folder(repository_of(project)) / "HEAD").read_text().strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else "a detached HEAD"
    return ""


class UsersGit:
    """Paths are relative to the project."""

    def __init__(self, project: Path, environment: Mapping[str, str]) -> None:
        self._project, self._variables = project, bare_variables(environment)

    async def tracked_though_ignored(self) -> set[str]:
        rules = await asyncio.to_thread(lambda: global_ignore_file(repository_of(self._project)))
        listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        return set(await self._ask("-c", f"core.excludesFile={rules}", *listing))

    async def committed(self, paths: Collection[str]) -> set[tuple[str, str]]:
        """Each path with the blobs that a branch has had there, and with ABSENT's if HEAD lacks it."""
        named = ("--", *paths) if len(paths) <= MAX_PATHS_NAMED else ("--", ".")
        log = ("log", "-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--format=", f"-{MAX_COMMITS_READ}")
        rows = await self._ask(*log, "--branches", "HEAD", *named)
        found = {
            (path, blob) for about, path in zip(rows[::2], rows[1::2], strict=False) for blob in about.split()[2:4]
        }
        head = {
            row.partition("\t")[2]: row.split()[2] for row in await self._ask("ls-tree", "-r", "-z", "HEAD", *named)
        }
        found = {pair for pair in found if pair[1] != ABSENT.blob}
        return found | {(path, head.get(path, ABSENT.blob)) for path in paths}

    async def _ask(self, *arguments: str) -> list[str]:
        top = await asyncio.to_thread(repository_of, self._project)
        folder = await asyncio.to_thread(git_folder, top)
        if not await asyncio.to_thread(os.path.isdir, folder):
            return []
        variables = self._variables | {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(top), "GIT_NO_LAZY_FETCH": "1"}
        try:
            return fields(await run_git(("-c", "core.fsmonitor=false", *arguments), self._project, variables))
        except (GitError, OSError):
            return []
