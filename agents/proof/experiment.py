"""Proving a change by its checks. Three questions are asked of each check side by side, and make its proof.

Has anything broken? Does a test show the change? Do the existing tests still pass as they were?
"""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from ...tools.code.roles import is_test, language_of
from ...tools.common.text import clip, counted, one_line
from ...tools.shell.reports import read_report
from ..events import Proof
from .assertions import TestSources
from .change import Change
from .model import Check, Report, Selection, TestResult
from .outcomes import failures_in, is_itemised, is_single, message_in
from .runner import CheckRunner
from .runs import NEW, Hints, Runs
from .scratch import ScratchError
from .syntax import keeps_its_examples
from .trees import Trees, may_hold_tests
from .verdict import NO_TESTS, combined, with_syntax_errors

MAX_DESCRIBED = 20
MAX_MESSAGE_CHARACTERS = 1500

_NOISE = re.compile(r"0x[0-9a-f]+|\d+")


@dataclass
class Findings:
    """What the experiment has found of one check so far. A test's message says why it stands where it does."""

    shown: list[TestResult] = field(default_factory=list)
    broken: list[TestResult] = field(default_factory=list)
    already_failing: list[TestResult] = field(default_factory=list)
    # They fail, and did not run at the start.
    new_failing: list[TestResult] = field(default_factory=list)
    # As they were, they fail on the new code. The first passed at the start, and the second did not.
    changed: list[TestResult] = field(default_factory=list)
    bent: list[TestResult] = field(default_factory=list)
    flaky: list[TestResult] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def prove(runner: CheckRunner, change: Change, checks: Sequence[Check]) -> Proof:
    proofs = await asyncio.gather(*(prove_by(runner, change, check) for check in checks))
    if not any(check.kind == "tests" for check in checks):
        proofs.append(Proof(notes=(NO_TESTS,)))
    return await asyncio.to_thread(with_syntax_errors, combined(proofs), change)


async def prove_by(runner: CheckRunner, change: Change, check: Check, hints: Hints | None = None) -> Proof:
    """By the first of the check's commands that can start."""
    outputs = []
    for command in (check.command, *check.alternatives):
        way = replace(check, command=command, alternatives=())
        trees = await asyncio.to_thread(Trees.of, change, way)
        try:
            async with aclosing(Runs(runner, way, change, trees, hints or Hints())) as runs:
                return await _experiment(runs)
        except CannotStartError as error:
            outputs.append(str(error))
        except ScratchError as error:
            return Proof(unknown=(f"`{check.line}` was not run: {error}",))
    why = f"`{check.line}` cannot start: {one_line(outputs[0][-200:], 200)}"
    return Proof(unknown=(why,)) if check.kind == "tests" else Proof(notes=(why,))


async def _experiment(runs: Runs) -> Proof:
    """Raises CannotStartError or ScratchError."""
    found = Findings()
    sources = TestSources(runs.runner.project, runs.change)
    tasks = [asyncio.create_task(_find_broken(runs, found))]
    if runs.check.kind == "tests":
        tasks += map(asyncio.create_task, (_ShownBySearch(runs, sources, found).find(), _find_changed(runs, found)))
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    _pair_moved_failures(found)
    return await _proof_of(found, runs, sources)


def _pair_moved_failures(found: Findings) -> None:
    """A failing test that is gone from one file, and fails in another, has only moved."""
    moved = {test.path for test in found.bent if test.path} & {test.path for test in found.new_failing}
    found.already_failing += [test for test in found.new_failing if test.path in moved]
    found.new_failing = [test for test in found.new_failing if test.path not in moved]
    found.bent = [test for test in found.bent if test.path not in moved]


async def _proof_of(found: Findings, runs: Runs, sources: TestSources) -> Proof:
    new = None if runs.is_known_to_pass else await runs.report(NEW)
    doubted = set(_names([*found.flaky, *found.changed, *found.bent]))
    shown = [test for test in found.shown if test.name not in doubted]
    shown = [test for test in shown if not new or runs.status(new, test) in ("passed", "absent")]
    details = await asyncio.to_thread(lambda: {test.name: sources.describe(test) for test in shown[:MAX_DESCRIBED]})
    for group in (found.already_failing, found.changed, found.bent, found.new_failing, found.broken):
        details |= {test.name: clip(test.message, MAX_MESSAGE_CHARACTERS) for test in group[:MAX_DESCRIBED]}
    # Beside a change to the source, a new test that fails says that the change does not work.
    is_fault = runs.trees.source_changed
    return Proof(
        shown_by=_names(shown),
        broken=_names([*found.broken, *(found.new_failing if is_fault else ())]),
        already_failing=_names(found.already_failing),
        added_failing=_names(() if is_fault else found.new_failing),
        changed_tests=_names([*found.bent, *found.changed]),
        bent=_names(found.bent),
        flaky=_names(found.flaky),
        details={name: text for name, text in details.items() if text},
        checks=(runs.check.line,),
        passing=sum(test.outcome == "passed" and not test.is_lint for test in new.tests.values()) if new else 0,
        unknown=tuple(found.unknown),
        notes=tuple(found.notes),
    )


def _names(tests: Iterable[TestResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test.name for test in tests))


class CannotStartError(Exception):
    """The check's program is not installed. The message is its output."""


async def _find_broken(runs: Runs, found: Findings) -> None:
    """The new code runs whole, and only what fails there runs on the old."""
    if runs.is_known_to_pass:
        return
    new = await runs.report(NEW)
    if new.exit_code is None:
        await _judge_timeout(runs, found)
    elif new.cannot_start and (await runs.report(runs.trees.start)).cannot_start:
        raise CannotStartError(new.output)
    elif new.ran_nothing and not new.unloaded:
        found.notes.append(f"`{runs.check.line}` ran no tests")
    elif failing := await _failing_twice(runs, failures_in(new, runs.check), found):
        await _judge_failures(runs, failing, found)


async def _judge_timeout(runs: Runs, found: Findings) -> None:
    """It is unknown, unless the old code was so much quicker that the new must hang."""
    line, limit = runs.check.line, runs.runner.timeout
    start = await runs.report(runs.trees.start)
    if start.exit_code is not None and start.seconds < limit / 10:
        why = f"it took {start.seconds:.1f} s at the start, and now does not end in {limit:g} s"
        found.broken.append(TestResult(line, "failed", message=why))
    else:
        found.unknown.append(f"`{line}` did not end in {limit:g} s")


async def _failing_twice(runs: Runs, failing: list[TestResult], found: Findings) -> list[TestResult]:
    if not failing:
        return []
    again = await runs.report(NEW, runs.by_name(failing), again=True)
    if not all(runs.fails(again, test) for test in failing):  # It may fail only among the others.
        again = await runs.report(NEW, again=True)
    found.flaky += [test for test in failing if runs.status(again, test) == "passed"]
    return [test for test in failing if runs.status(again, test) != "passed"]


async def _judge_failures(runs: Runs, failing: list[TestResult], found: Findings) -> None:
    start = await runs.report(runs.trees.start, runs.by_file(failing), or_whole=True)
    if any(runs.fails(start, test) and not _alike(message_in(start, test), test.message) for test in failing):
        start = await runs.report(runs.trees.start)  # It may fail there only for want of the others.
    old = []
    for test in failing:
        match runs.status(start, test):
            case "unknown":
                found.unknown.append(f"{test.name} fails, and did not end in time on the old code")
            case "failed" if test.name == runs.check.line and runs.trees.source_changed and _fail_more(test, start):
                found.broken.append(test)
            case "failed" | "unloaded":
                old.append(test)
            case "passed":
                found.broken.append(test)
            case _:
                found.new_failing.append(test)
    await _judge_old_failures(runs, old, found)


async def _judge_old_failures(runs: Runs, old: list[TestResult], found: Findings) -> None:
    """A test that has passed at any time since the start is broken, and no old failure."""
    is_rewritten = any(test.file in runs.trees.kept for test in old)
    for tree in [runs.trees.before] * is_rewritten + list(runs.hints.milestones):
        if old:
            then = await runs.report(tree, runs.by_file(old), or_whole=True)
            found.broken += [test for test in old if runs.status(then, test) == "passed"]
            old = [test for test in old if runs.status(then, test) != "passed"]
    for test in old:
        if test.is_lint or runs.check.kind == "lint":
            found.notes.append(f"`{test.name}` fails, as it did at the start")
        else:
            found.already_failing.append(test)


def _fail_more(whole_check: TestResult, start: Report) -> bool:
    """For a runner that names no test, but counts them."""
    now, then = read_report(whole_check.message), read_report(start.output)
    return bool(then.ran) and now.failed > then.failed


def _alike(first: str, second: str) -> bool:
    """Whether two failures read the same, but for line numbers, times and addresses."""
    return _NOISE.sub("", first)[:200] == _NOISE.sub("", second)[:200]


class _ShownBySearch:
    """The tests likeliest to show the change run on the old code first, and the rest only if need be."""

    def __init__(self, runs: Runs, sources: TestSources, found: Findings) -> None:
        self._runs = runs
        self._trees = runs.trees
        self._sources = sources
        self._found = found
        self._written = [path for path in runs.trees.kept if runs.change[path].new and may_hold_tests(path)]

    async def find(self) -> None:
        runs = self._runs
        if not self._trees.source_changed:
            return
        for selection in dict.fromkeys([runs.select([*self._written, *runs.hints.suspects]), None]):
            before = await runs.report(self._trees.before, selection)
            if before.exit_code is None:
                self._found.notes.append(f"`{runs.check.line}` did not end in time on the old code")
                return
            if failing := [test for test in failures_in(before, runs.check) if not test.is_lint]:
                await self._confirm(before, failing, selection)
            if not selection:
                await self._find_vanished(before)
            elif self._found.shown:
                await self._find_skipped()
            # A check with no report cannot select, so it has already run whole.
            if self._found.shown or not (is_itemised(before) or before.ran_nothing or before.exit_code):
                return

    async def _confirm(self, before: Report, failing: list[TestResult], selection: Selection | None) -> None:
        """A test must pass on the new code and then fail again on the old, both times among the same tests."""
        runs = self._runs
        for part in dict.fromkeys([runs.by_name(failing) or selection, selection]):
            after = await runs.report(NEW, part)
            candidates = {test.name: test for test in (*after.tests.values(), *failing) if not test.is_lint}
            turned = [test for test in candidates.values() if self._has_turned(test, before, after)]
            if turned := await self._meaningful(turned, before, after, part):
                again = await runs.report(self._trees.before, part, again=True)
                self._found.shown += [test for test in turned if runs.fails(again, test)]
            if self._found.shown or not await self._pass_among_the_others(failing):
                return

    def _has_turned(self, test: TestResult, before: Report, after: Report) -> bool:
        if not is_single(test, self._runs.check) and (is_itemised(before) or is_itemised(after) or test.file):
            return False
        return self._runs.fails(before, test) and self._runs.status(after, test) == "passed"

    async def _pass_among_the_others(self, tests: list[TestResult]) -> bool:
        if self._runs.is_known_to_pass:
            return True
        new = await self._runs.report(NEW)
        return any(self._runs.status(new, test) == "passed" for test in tests)

    async def _meaningful(
        self, tests: list[TestResult], before: Report, after: Report, part: Selection | None
    ) -> list[TestResult]:
        """Without those that would have failed on the old code whatever they checked."""
        kept = await asyncio.to_thread(lambda: [test for test in tests if self._is_meaningful(test, before)])
        waiting = await asyncio.to_thread(lambda: [] if kept else [t for t in tests if self._was_waiting(t, after)])
        if not waiting:
            return kept
        start = await self._runs.report(self._trees.start, part, or_whole=True)
        return [test for test in waiting if self._runs.fails(start, test)]

    def _is_meaningful(self, test: TestResult, before: Report) -> bool:
        sources = self._sources
        if not test.path:  # Without a report there is no telling why it failed.
            return not self._written or any(map(sources.file_asserts, self._written))
        if self._is_edited_example(test):
            return False
        if self._runs.status(before, test) == "unloaded":
            return sources.is_new_or_changed(test) and sources.asserts_something(test) and sources.uses_the_change(test)
        failure = before.tests[test.name]
        if failure.missing_name and sources.names_something_added(failure.message):
            return sources.is_new_or_changed(test) and sources.asserts_something(test)
        return True

    def _was_waiting(self, test: TestResult, after: Report) -> bool:
        """Whether it may be an existing test that lacked a name until now, in a file that now passes whole."""
        if not test.path or self._is_edited_example(test) or self._sources.is_new_or_changed(test):
            return False
        return all(each.outcome != "failed" for each in after.tests.values() if each.file == test.file)

    def _is_edited_example(self, test: TestResult) -> bool:
        """A test inside changed source, such as a doctest, may have failed only because it read otherwise."""
        if test.file not in self._trees.before:
            return False
        if test.file.endswith(".rs"):
            return "(line " in test.name
        return not keeps_its_examples(test.file, self._runs.change[test.file])

    async def _find_skipped(self) -> None:
        """Of the tests that were skipped, those that the change could have switched off run on the old code too."""
        if self._runs.is_known_to_pass:
            return
        skipped = [test for test in (await self._runs.report(NEW)).tests.values() if test.outcome == "skipped"]
        concerned = await asyncio.to_thread(lambda: list(filter(self._sources.may_be_switched_off, skipped)))
        if concerned:
            await self._find_vanished(await self._runs.report(self._trees.before, self._runs.by_name(concerned)))

    async def _find_vanished(self, before: Report) -> None:
        """Tests that nobody edited, and that the new source keeps from running."""
        if self._runs.is_known_to_pass and (self._found.shown or not before.exit_code):
            return
        if (new := await self._runs.report(NEW)).exit_code != 0:
            return
        running = {(test.file, test.path) for test in new.tests.values() if test.outcome != "skipped"}
        for test in before.tests.values():
            is_gone = test.path and (test.file, test.path) not in running and test.file not in self._runs.change
            if is_gone and test.outcome != "skipped" and not test.is_lint:
                group = self._found.bent if test.outcome == "failed" else self._found.changed
                group.append(replace(test, message="it no longer runs"))


async def _find_changed(runs: Runs, found: Findings) -> None:
    """Only the tests that were edited run in their old form, unless the edit reaches further."""
    if not (tree := runs.trees.kept):
        return
    existing = [path for path in tree if runs.change[path].old]
    selection = runs.select(existing) if all(map(may_hold_tests, existing)) else None
    kept = await runs.report(tree, selection) if existing else None
    if (selection or not kept) and await _reaches_other_tests(runs, kept):
        selection = None
        kept = await runs.report(tree)
    if kept and kept.exit_code is None:
        found.unknown.append("the tests as they were did not end in time")
    elif kept:
        await _judge_old_forms(runs, kept, selection, found)


async def _reaches_other_tests(runs: Runs, kept: Report | None) -> bool:
    """Whether what changed among the tests could affect the tests of other files."""
    code = [path for path in runs.trees.kept if language_of(path) or not is_test(path)]
    if not all(map(may_hold_tests, code)):
        return True
    if runs.is_known_to_pass and not kept:
        return False
    new = kept if kept and runs.is_known_to_pass else await runs.report(NEW)
    if not is_itemised(new):
        return bool(code)
    seen = {test.file for report in (new, kept) if report for test in report.tests.values()}
    ran = {test.file for test in new.tests.values() if test.outcome != "skipped" and not test.is_lint}
    is_helper = any(path not in seen and (runs.change[path].old or not runs.is_known_to_pass) for path in code)
    return (is_helper and not (kept and kept.unloaded)) or (runs.may_focus and ran <= set(code))


async def _judge_old_forms(runs: Runs, kept: Report, selection: Selection | None, found: Findings) -> None:
    failing = [test for test in failures_in(kept, runs.check) if not test.is_lint]
    if not runs.is_known_to_pass:  # One that fails in its final form too is judged as such.
        new = await runs.report(NEW)
        failing = [test for test in failing if not runs.fails(new, test)]
        passing = (test for test in kept.tests.values() if test.outcome == "passed")
        if silenced := sum(runs.status(new, test) in ("skipped", "absent") for test in passing):
            found.notes.append(f"No longer run under the same name, though still passing: {counted(silenced, 'test')}")
    if not failing or kept.ran_nothing or kept.cannot_start:
        return
    again, control, start = await asyncio.gather(
        runs.report(runs.trees.kept, runs.by_name(failing) or selection, again=True),
        runs.report(NEW, selection),
        runs.report(runs.trees.start, selection, or_whole=True),
    )
    for test in failing:
        if runs.status(again, test) == "passed" or runs.fails(control, test):
            continue
        inside = [] if is_single(test, runs.check) else _lost_in(runs, kept, start, test)
        for each in inside or [test]:
            if runs.status(start, each) != "skipped" and not runs.fails(control, each):
                group = found.bent if runs.fails(start, each) else found.changed
                group.append(replace(each, message=test.message))


def _lost_in(runs: Runs, kept: Report, start: Report, place: TestResult) -> list[TestResult]:
    """The tests of a file that no longer loads."""
    lost = (test for test in start.tests.values() if runs.status(kept, test) == "unloaded" and not test.is_lint)
    return [test for test in lost if test.file.startswith(place.file.removeprefix("./"))]
