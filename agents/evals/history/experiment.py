"""Running a commit's tests: to find those that show its change, and to judge an attempt by them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from ....tools.common.threads import in_thread
from ....tools.sandbox import Sandbox
from ...config import Config
from ...gate.sandbox_policy import sandbox_policy
from ...proof.change import FileChange
from ...proof.discovery import find_checks
from ...proof.model import Check, Outcome, Report, Selection, TestResult, Tree
from ...proof.outcomes import is_itemised
from ...proof.repository import LeftOutError, file_at
from ...proof.runner import CheckRunner
from ...proof.scratch import ScratchError
from ...proof.trees import Trees
from ..scratch import digests
from ..task import EvalTask, Tests
from .commits import Commit, PassedOverError

# For the test files that a commit changes, and for the whole suite.
FILES_SECONDS = 60
SUITE_SECONDS = 600
MAX_TESTS_NAMED = 20


@asynccontextmanager
async def _open_runner(config: Config, timeout: float) -> AsyncIterator[CheckRunner]:
    policy = await asyncio.to_thread(sandbox_policy, config)
    sandbox = Sandbox(policy)
    try:
        yield CheckRunner(config.project, sandbox, policy.environment, timeout=timeout)
    finally:
        await sandbox.close()


async def tests_that_show(commit: Commit, config: Config) -> tuple[Check, list[TestResult]]:
    """The project holds the old source with the commit's tests. Raises PassedOverError."""
    files = commit.test_files
    checks = await in_thread(partial(find_checks, config.project, files, config.environment))
    ways = [
        Check(command, check.folder)
        for check in checks
        if check.kind == "tests"
        for command in (check.command, *check.alternatives)
    ]
    output = "No test command was found."
    async with _open_runner(config, FILES_SECONDS) as runner:
        for check in ways:
            before = await runner.run(check, {}, Selection(files))
            if before.exit_code is None:
                raise PassedOverError(f"has tests that take over {FILES_SECONDS} s")
            if is_itemised(before):
                return check, await _confirmed(runner, check, commit, Selection(files), before)
            output = before.output if check is ways[0] else output
    raise PassedOverError("has tests that cannot run here", output)


async def _confirmed(
    runner: CheckRunner, check: Check, commit: Commit, selection: Selection, before: Report
) -> list[TestResult]:
    failing = _named(before, "failed")
    if not failing and before.unloaded:
        raise PassedOverError("has tests that do not load on the old code", next(iter(before.unloaded.values())))
    if not failing:
        raise PassedOverError("has no test that fails on the old code")
    after = await runner.run(check, commit.solution, selection)
    if not (shown := failing & _named(after, "passed")):
        raise PassedOverError("has tests that fail on the new code too", before.tests[min(failing)].message)
    if not shown <= _named(await runner.run(check, {}, selection), "failed"):
        raise PassedOverError("has tests that fail only at times")
    return [before.tests[name] for name in sorted(shown)]


async def why_unfit(task: EvalTask, tests: Tests, config: Config) -> str:
    """Empty if its tests fail in the untouched project, as they did when it was made. This also fills build caches."""
    hidden = await asyncio.to_thread(_files_in, task.folder / "hidden")
    async with _open_runner(config, FILES_SECONDS) as runner:
        report = await runner.run(Check(tests.command, tests.folder), hidden, Selection(tests.files))
    if report.exit_code is None or not is_itemised(report):
        return f"its tests cannot run here with `{tests.command}`"
    return "" if _named(report, "failed").issuperset(tests.failing) else "its tests do not fail here as they did"


async def judge_by_tests(task: EvalTask, tests: Tests, config: Config) -> tuple[str, str]:
    """Why the attempt fails, if it does, and the details. The project has the hidden files already."""
    check = Check(tests.command, tests.folder)
    try:
        trees = await asyncio.to_thread(_trees, task, tests, check, config.project)
        solved = {**trees.start, **await asyncio.to_thread(_files_in, task.folder / "solution")}
        async with _open_runner(config, FILES_SECONDS) as runner:
            report = await runner.run(check, trees.kept, Selection(tests.files))
            if failing := set(tests.failing) - _named(report, "passed"):
                return "the commit's tests fail", _details(failing, report)
            runner.timeout = SUITE_SECONDS
            broken = None
            # A test must be lost twice, since some fail at times or are named anew in each run.
            for _ in range(2):
                expected = await runner.run(check, solved)
                if expected.exit_code is None:
                    return f"the suite takes over {SUITE_SECONDS} s", expected.output
                report = await runner.run(check, trees.kept)
                lost = _named(expected, "passed") - _named(report, "passed")
                if not (broken := lost if broken is None else broken & lost):
                    return "", ""
            return "it broke other tests", _details(broken or set(), report)
    except (OSError, LeftOutError, ScratchError) as error:
        return "the project cannot be checked", str(error)


def _trees(task: EvalTask, tests: Tests, check: Check, project: Path) -> Trees:
    """The attempt as a change to the task's own files. Blocking."""
    given, hidden = task.folder / "repo", task.folder / "hidden"
    before, replaced = digests(given), digests(hidden)
    after = digests(project, leaving_out=tests.dependencies)
    changed = {path for path, _ in before.items() ^ after.items()} - replaced.keys()
    return Trees.of({path: FileChange(file_at(given, path), file_at(project, path)) for path in changed}, check)


def _files_in(folder: Path) -> Tree:
    return {path: file_at(folder, path) for path in digests(folder)}


def _named(report: Report, outcome: Outcome) -> set[str]:
    return {name for name, test in report.tests.items() if test.outcome == outcome and not test.is_lint}


def _details(names: set[str], report: Report) -> str:
    return "\n".join([*sorted(names)[:MAX_TESTS_NAMED], "", report.output])
