"""Going through a repository's history, and making tasks of the commits that an experiment confirms."""

import asyncio
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ....tools.common.text import one_line
from ....tools.common.threads import in_thread
from ...cancellation import uninterrupted
from ...config import Config
from ...errors import AriesError, UsageError
from ...proof.repository import Repository
from ...proof.scratch import ScratchError
from ..scratch import scratch_project, start_project
from ..task import Tests
from .commits import Commit, PassedOverError, read_commit, recent_commits
from .dependencies import copy_dependencies, find_dependencies
from .experiment import tests_that_show
from .writing import TaskWriter

DEFAULT_LIMIT = 20
# Past some age, no commit's tests run with today's dependencies.
MAX_FAILURES_IN_A_ROW = 25


@dataclass
class Tally:
    """What has become of the commits so far."""

    made: list[str] = field(default_factory=list)
    # Those whose tasks were in the folder already.
    kept: list[str] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    # Why the search ended; empty if it was cut short.
    ending: str = ""


async def make_tasks(user: Config, folder: Path, limit: int, tally: Tally, progress: Callable[[str], None]) -> None:
    """Until `folder` has tasks from `limit` commits. `tally` is kept up to date, whatever stops the work."""
    repository = await Repository.around(user.project, user.environment)
    commits = await recent_commits(repository)
    dependencies = await find_dependencies(repository)
    progress(f"Commits to read: {len(commits):,}. Dependencies: {', '.join(dependencies) or 'none in the checkout'}.")
    async with AsyncExitStack() as stack:
        drafts = await asyncio.to_thread(_drafts_in, folder, repository.root)
        stack.push_async_callback(lambda: uninterrupted(asyncio.to_thread(shutil.rmtree, drafts, ignore_errors=True)))
        writer = TaskWriter(folder, drafts, repository.root.name.lstrip("."))
        config = await stack.enter_async_context(scratch_project(user))
        await in_thread(partial(copy_dependencies, repository.root, dependencies, config.project))
        maker = _Maker(repository, dependencies, writer, config)
        tally.ending = await maker.search(commits, limit, tally, progress)


@dataclass(frozen=True)
class _Maker:
    repository: Repository
    dependencies: tuple[str, ...]
    writer: TaskWriter
    # Of the scratch project, which has the dependencies and takes each commit in turn.
    config: Config

    async def search(
        self, commits: list[tuple[str, str]], limit: int, tally: Tally, progress: Callable[[str], None]
    ) -> str:
        failures = 0
        for number, (commit_id, parent) in enumerate(commits, 1):
            head = f"{number:,} of {len(commits):,}: {commit_id[:10]}"
            commit = None
            try:
                if await asyncio.to_thread(self.writer.has, commit_id):
                    tally.kept.append(commit_id)
                else:
                    commit = await read_commit(self.repository, commit_id, parent)
                    await self._make(commit)
                    tally.made.append(commit_id)
                    progress(f"✓ {head} {one_line(', '.join(each.name for each in commit.functions))}")
                failures = 0
            except PassedOverError as error:
                tally.passed_over[error.cause] += 1
                if commit:
                    failures += 1
                    progress(f"- {head} {error.cause}{': ' * bool(error.detail)}{one_line(error.detail[-160:], 160)}")
            if len(tally.made) + len(tally.kept) >= limit:
                return "The limit is reached."
            if failures >= MAX_FAILURES_IN_A_ROW:
                return f"The tests of {failures} commits in a row gave no task, so older ones were not tried."
        return "There are no more commits to read."

    async def _make(self, commit: Commit) -> None:
        try:
            await uninterrupted(asyncio.to_thread(self._lay_out, commit))
            check, shown = await tests_that_show(commit, self.config)
            tests = Tests(
                command=check.command,
                folder=check.folder,
                files=tuple(sorted({test.file for test in shown if test.file} or commit.test_files)),
                failing=tuple(test.name for test in shown),
                checkout=str(self.repository.root) if self.dependencies else "",
                dependencies=self.dependencies,
            )
            await uninterrupted(asyncio.to_thread(self.writer.write, commit, tests))
        except ScratchError as error:
            raise AriesError(str(error)) from None
        except OSError as error:
            raise AriesError(f"Cannot write {error.filename}: {error.strerror}.") from None

    def _lay_out(self, commit: Commit) -> None:
        if any(f"{path}/".startswith(f"{name}/") for name in self.dependencies for path in commit.old_with_tests):
            raise PassedOverError("has files where the dependencies are installed")
        _empty(self.config.project, {self.config.project / name for name in self.dependencies})
        start_project(self.writer.draft(commit.old_with_tests), self.config, untracked=self.dependencies)


def _drafts_in(folder: Path, checkout: Path) -> Path:
    if folder.resolve().is_relative_to(checkout):
        raise UsageError(
            f"{folder} is inside the repository, whose test runner would collect the tasks. Give a folder outside it."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=".drafts-", dir=folder))
    except OSError as error:
        raise UsageError(f"Cannot write tasks to {folder}: {error.strerror}.") from None


def _empty(folder: Path, kept: Collection[Path]) -> None:
    for entry in set(folder.iterdir()).difference(kept):
        if entry.is_symlink() or not entry.is_dir():
            entry.unlink()
        elif any(each.is_relative_to(entry) for each in kept):
            _empty(entry, kept)
        else:
            shutil.rmtree(entry)
