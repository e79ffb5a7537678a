"""Going through a repository's history, and making tasks of the commits that an experiment confirms."""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tomli_w

from ....tools.common.text import one_line
from ....tools.common.threads import in_thread
from ...cancellation import uninterrupted
from ...config import Config
from ...errors import AriesError, UsageError
from ...proof.model import File
from ...proof.repository import Repository
from ...proof.scratch import ScratchError
from ..scratch import scratch_project, start_project
from ..task import TASK_FILE, Terms, Tests
from .commits import Commit, Files, PassedOverError, read_commit, recent_commits
from .dependencies import copy_dependencies, find_dependencies
from .experiment import tests_that_show

FORMS = ("test", "described")
DEFAULT_LIMIT = 20
# Past some age, no commit's tests run with today's dependencies.
MAX_FAILURES_IN_A_ROW = 25


class TaskWriter:
    """Tasks are drafted in `drafts`, and appear whole. Files with one content are hard links to one read-only file."""

    def __init__(self, folder: Path, drafts: Path, project_name: str) -> None:
        self._folder = folder
        self._drafts = drafts
        self._project_name = project_name

    def name(self, commit: str) -> str:
        return f"{self._project_name}-{commit[:10]}"

    def has(self, commit: str) -> bool:
        return all((self._folder / f"{self.name(commit)}-{form}").exists() for form in FORMS)

    def draft(self, files: Files) -> Path:
        """A folder with these files, which lasts until the next call."""
        folder = self._drafts / "project"
        shutil.rmtree(folder, ignore_errors=True)
        self._write_files(folder, files)
        return folder

    def write(self, commit: Commit, tests: Tests) -> None:
        forms = {
            "test": (f"Tests in {', '.join(tests.files)} fail. Fix the bug.", commit.old_with_tests),
            "described": (commit.message, commit.old),
        }
        for form, (request, repo) in forms.items():
            name = f"{self.name(commit.id)}-{form}"
            if (self._folder / name).exists():
                continue
            draft = self._drafts / name
            self._write_files(draft / "repo", repo)
            self._write_files(draft / "hidden", {path: file for path, file in commit.tests.items() if file})
            self._write_files(draft / "solution", commit.solution)
            terms = Terms(kind="bug", request=request, commit=commit.id, functions=commit.functions, tests=tests)
            (draft / TASK_FILE).write_text(tomli_w.dumps(terms.model_dump(exclude_defaults=True)), "utf-8")
            draft.rename(self._folder / name)

    def _write_files(self, folder: Path, files: Files) -> None:
        # Folders come first, so that nothing is written through a link.
        for parent in {(folder / path).parent for path in files}:
            parent.mkdir(parents=True, exist_ok=True)
        for path, file in files.items():
            if file.mode == "link":
                (folder / path).symlink_to(os.fsdecode(file.content))
            else:
                (folder / path).hardlink_to(self._stored(file))

    def _stored(self, file: File) -> Path:
        path = self._drafts / f"{hashlib.sha256(file.content).hexdigest()}-{file.mode}"
        if not path.exists():
            path.write_bytes(file.content)
            path.chmod(0o555 if file.mode == "executable" else 0o444)
        return path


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
