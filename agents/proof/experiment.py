"""The experiment for one check: which tests run on which tree, and what each pair of outcomes means.

Three questions are asked side by side. Does a test show the change? Has anything broken? Do the existing tests still
pass as they were? Each starts with the few tests that can answer it, and widens only if they do not.
"""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from ...tools.code.roles import holds_tests, is_test, language_of
from ...tools.text import clip, counted
from ..events import Proof
from .assertions import TestSources
from .change import Change
from .model import Check, Report, Selection, TestResult, Tree
from .outcomes import FAILING, Status, failures_in, is_itemised, is_single, message_in, status_in
from .runner import CheckRunner, OpenTree
from .syntax import keeps_its_examples
from .trees import Trees

# More tests than this are selected by their files.
MAX_NAMED_TESTS = 40
MAX_DESCRIBED = 20
MAX_MESSAGE_CHARACTERS = 1500

_NEW: Tree = {}


@dataclass(frozen=True)
class Hints:
    """What is already known of a check, from the runs of whoever made the change."""

    # It has passed whole on the project as it stands.
    passes: bool = False
    # Test files that were seen to fail, and so may show the change.
    suspects: tuple[str, ...] = ()
    # States between the start and now, in which a test may have passed.
    milestones: Sequence[Tree] = ()
    # Run nothing but the command as it is.
    exact: bool = False


@dataclass
class _Findings:
    """Tests by name, each with what to say of it."""

    shown: dict[str, TestResult] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    already_failing: dict[str, str] = field(default_factory=dict)
    added_failing: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str] = field(default_factory=dict)
    bent: dict[str, str] = field(default_factory=dict)
    flaky: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class CannotStartError(Exception):
    """The check's program is not installed. The message is its output."""


class Experiment:
    def __init__(self, runner: CheckRunner, check: Check, change: Change, trees: Trees, hints: Hints) -> None:
        self._runner = runner
        self._check = check
        self._change = change
        self._trees = trees
        self._hints = hints
        self._sources = TestSources(runner.project, change)
        self._found = _Findings()
        self._resources = AsyncExitStack()
        self._open: dict[object, OpenTree] = {}
        self._runs: dict[object, asyncio.Task[Report]] = {}
        # In JavaScript one `.only` silences other files, so there a passing exit code says too little.
        self._may_focus = any(language_of(path) == "node" for path in trees.kept)
        self._is_known_to_pass = hints.passes and not self._may_focus

    async def run(self) -> Proof:
        """Raises CannotStartError or ScratchError."""
        questions = [self._find_broken]
        if self._check.kind == "tests":
            questions += [self._find_shown, self._find_changed]
        async with self._resources:
            tasks = [asyncio.create_task(question()) for question in questions]
            try:
                await asyncio.gather(*tasks)
                return await self._conclude()
            finally:
                everything = [*tasks, *self._runs.values()]
                for task in everything:
                    task.cancel()
                await asyncio.gather(*everything, return_exceptions=True)

    # Has anything broken?

    async def _find_broken(self) -> None:
        if self._is_known_to_pass:
            return
        new = await self._report(_NEW)
        if new.exit_code is None:
            await self._judge_timeout()
        elif new.cannot_start and (await self._report(self._trees.start)).cannot_start:
            raise CannotStartError(new.output)
        elif new.ran_nothing and not new.unloaded:
            self._found.notes.append(f"`{self._check.line}` ran no tests")
        elif failing := await self._failing_twice(failures_in(new, self._check)):
            await self._judge_failures(failing)

    async def _judge_timeout(self) -> None:
        line, limit = self._check.line, self._runner.timeout
        start = await self._report(self._trees.start)
        if start.exit_code is not None and start.seconds < limit / 10:
            self._found.broken[line] = (
                f"it took {start.seconds:.1f} s at the start, and now does not end in {limit:g} s"
            )
        else:
            self._found.unknown.append(f"`{line}` did not end in {limit:g} s")

    async def _failing_twice(self, failing: list[TestResult]) -> list[TestResult]:
        if not failing:
            return []
        again = await self._report(_NEW, self._by_name(failing), again=True)
        if not all(self._status(again, test) in FAILING for test in failing):  # It may fail only among the others.
            again = await self._report(_NEW, again=True)
        self._found.flaky += [test.name for test in failing if self._status(again, test) == "passed"]
        return [test for test in failing if test.name not in self._found.flaky]

    async def _judge_failures(self, failing: list[TestResult]) -> None:
        found, selection = self._found, self._by_file(failing)
        start = await self._report(self._trees.start, selection, or_whole=True)
        if any(self._status(start, t) in FAILING and not _alike(message_in(start, t), t.message) for t in failing):
            start = await self._report(self._trees.start)  # It may fail there only for want of the others.
        old = []
        for test in failing:
            status = self._status(start, test)
            if status == "unknown":
                found.unknown.append(f"{test.name} fails, and did not end in time on the old code")
            elif status in FAILING:
                old.append(test)
            elif status == "passed" or self._trees.source_changed:
                found.broken[test.name] = test.message
            else:
                found.added_failing[test.name] = test.message
        await self._judge_old_failures(old)

    async def _judge_old_failures(self, old: list[TestResult]) -> None:
        """A test that has passed at any time since the start is broken, and no old failure."""
        is_rewritten = any(test.file in self._trees.kept for test in old)
        for tree in [self._trees.before] * is_rewritten + list(self._hints.milestones):
            if old:
                then = await self._report(tree, self._by_file(old), or_whole=True)
                self._found.broken |= {test.name: test.message for test in old if self._status(then, test) == "passed"}
                old = [test for test in old if test.name not in self._found.broken]
        for test in old:
            if test.is_lint or self._check.kind == "lint":
                self._found.notes.append(f"`{test.name}` fails, as it did at the start")
            else:
                self._found.already_failing[test.name] = test.message

    # Does a test show the change?

    async def _find_shown(self) -> None:
        if not self._trees.source_changed:
            return
        edited = (path for path in self._trees.kept if self._change[path].new and _may_hold_tests(path))
        likely = self._select(files=(*edited, *self._hints.suspects))
        for selection in dict.fromkeys([likely, None]):
            before = await self._report(self._trees.before, selection)
            if before.exit_code is None:
                self._found.notes.append(f"`{self._check.line}` did not end in time on the old code")
                return
            if failing := [test for test in failures_in(before, self._check) if not test.is_lint]:
                await self._confirm_shown(before, failing, selection)
            if not selection and not self._trees.kept:
                await self._find_vanished(before)
            # A check with no report cannot select, so it has already run whole.
            if self._found.shown or not (is_itemised(before) or before.ran_nothing or before.exit_code):
                return

    async def _find_vanished(self, start: Report) -> None:
        """Tests that nobody edited, and that the new source keeps from running."""
        if self._is_known_to_pass and (self._found.shown or not start.exit_code):
            return
        if (new := await self._report(_NEW)).exit_code != 0:
            return
        running = {(test.file, test.path) for test in new.tests.values() if test.outcome != "skipped"}
        for test in start.tests.values():
            is_gone = test.path and (test.file, test.path) not in running and test.file not in self._change
            if is_gone and test.outcome != "skipped":
                (self._found.bent if test.outcome == "failed" else self._found.changed)[test.name] = "it no longer runs"

    async def _confirm_shown(self, before: Report, failing: list[TestResult], selection: Selection | None) -> None:
        """A test must pass on the new code and then fail again on the old, both times among the same tests."""
        for part in dict.fromkeys([self._by_name(failing) or selection, selection]):
            after = await self._report(_NEW, part)
            candidates = {test.name: test for test in (*after.tests.values(), *failing) if not test.is_lint}
            turned = [test for test in candidates.values() if self._has_turned(test, before, after)]
            if turned := await self._meaningful(turned, before, after, part):
                again = await self._report(self._trees.before, part, again=True)
                self._found.shown |= {test.name: test for test in turned if self._status(again, test) in FAILING}
            if self._found.shown or not await self._pass_among_the_others(failing):
                return

    def _has_turned(self, test: TestResult, before: Report, after: Report) -> bool:
        if not is_single(test, self._check) and (is_itemised(before) or is_itemised(after) or test.file):
            return False
        return self._status(before, test) in FAILING and self._status(after, test) == "passed"

    async def _pass_among_the_others(self, tests: list[TestResult]) -> bool:
        if self._is_known_to_pass:
            return True
        new = await self._report(_NEW)
        return any(self._status(new, test) == "passed" for test in tests)

    async def _meaningful(
        self, tests: list[TestResult], before: Report, after: Report, part: Selection | None
    ) -> list[TestResult]:
        """Without those that would have failed on the old code whatever they checked."""
        kept = await asyncio.to_thread(lambda: [test for test in tests if self._is_meaningful(test, before)])
        waiting = await asyncio.to_thread(lambda: [] if kept else [t for t in tests if self._was_waiting(t, after)])
        if not waiting:
            return kept
        start = await self._report(self._trees.start, part, or_whole=True)
        return [test for test in waiting if self._status(start, test) in FAILING]

    def _is_meaningful(self, test: TestResult, before: Report) -> bool:
        sources = self._sources
        if not test.path:  # Without a report there is no telling why it failed.
            written = [path for path in self._trees.kept if _may_hold_tests(path) and self._change[path].new]
            return not written or any(map(sources.file_asserts, written))
        if self._is_edited_example(test):
            return False
        if self._status(before, test) == "unloaded":
            return sources.is_new_or_changed(test) and sources.asserts_something(test) and sources.uses_the_change(test)
        failure = before.tests[test.name]
        if failure.missing_name and sources.names_something_added(failure.message) and sources.is_new_or_changed(test):
            return sources.asserts_something(test)
        return True

    def _was_waiting(self, test: TestResult, after: Report) -> bool:
        """Whether it may be an existing test that could not load until now, in a file that now passes whole."""
        if not test.path or self._is_edited_example(test) or self._sources.is_new_or_changed(test):
            return False
        return all(each.outcome != "failed" for each in after.tests.values() if each.file == test.file)

    def _is_edited_example(self, test: TestResult) -> bool:
        """A test inside changed source, such as a doctest, may have failed only because it read otherwise."""
        if test.file not in self._trees.before:
            return False
        if test.file.endswith(".rs"):
            return "(line " in test.name
        return not keeps_its_examples(test.file, self._change[test.file])

    # Do the existing tests still pass as they were?

    async def _find_changed(self) -> None:
        if not self._trees.kept:
            return
        existing = [path for path in self._trees.kept if self._change[path].old]
        is_local = all(map(_may_hold_tests, existing))
        selection = self._select(files=existing) if is_local else None
        kept = await self._report(self._trees.kept, selection) if existing else None
        if (selection or not kept) and await self._reaches_other_tests(kept):
            selection, kept = None, await self._report(self._trees.kept)
        if kept and kept.exit_code is None:
            self._found.unknown.append("the tests as they were did not end in time")
        elif kept:
            await self._judge_old_forms(kept, selection)

    async def _reaches_other_tests(self, kept: Report | None) -> bool:
        """Whether what changed among the tests could affect the tests of other files."""
        code = [path for path in self._trees.kept if language_of(path) or not is_test(path)]
        if not all(map(_may_hold_tests, code)):
            return True
        if self._is_known_to_pass and not kept:
            return False
        new = kept if kept and self._is_known_to_pass else await self._report(_NEW)
        if not is_itemised(new):
            return bool(code)
        seen = {test.file for report in (new, kept) if report for test in report.tests.values()}
        ran = {test.file for test in new.tests.values() if test.outcome != "skipped" and not test.is_lint}
        is_helper = any(path not in seen and (self._change[path].old or not self._is_known_to_pass) for path in code)
        return (is_helper and not (kept and kept.unloaded)) or (self._may_focus and ran <= set(code))

    async def _judge_old_forms(self, kept: Report, selection: Selection | None) -> None:
        failing = [test for test in failures_in(kept, self._check) if not test.is_lint]
        if not self._is_known_to_pass:
            new = await self._report(_NEW)
            failing = [test for test in failing if self._status(new, test) not in FAILING]
            self._note_silenced(kept, new)
        if not failing or kept.ran_nothing or kept.cannot_start:
            return
        again, control, start = await asyncio.gather(
            self._report(self._trees.kept, self._by_name(failing) or selection, again=True),
            self._report(_NEW, selection),
            self._report(self._trees.start, selection, or_whole=True),
        )
        for test in failing:
            if self._status(again, test) == "passed" or self._status(control, test) in FAILING:
                continue
            inside = [] if is_single(test, self._check) else self._lost_in(kept, start, test)
            for each in inside or [test]:
                verdicts = self._found.bent if self._status(start, each) in FAILING else self._found.changed
                if self._status(start, each) != "skipped" and self._status(control, each) not in FAILING:
                    verdicts[each.name] = test.message

    def _lost_in(self, kept: Report, start: Report, place: TestResult) -> list[TestResult]:
        """The tests of a file that no longer loads."""
        lost = (test for test in start.tests.values() if self._status(kept, test) == "unloaded" and not test.is_lint)
        return [test for test in lost if test.file.startswith(place.file.removeprefix("./"))]

    def _note_silenced(self, kept: Report, new: Report) -> None:
        passing = (test for test in kept.tests.values() if test.outcome == "passed")
        if silenced := [test for test in passing if self._status(new, test) in ("skipped", "absent")]:
            number = counted(len(silenced), "test")
            self._found.notes.append(f"{number} of the old suite no longer run under that name, and would still pass")

    # The runs.

    async def _report(
        self, tree: Tree, selection: Selection | None = None, *, again: bool = False, or_whole: bool = False
    ) -> Report:
        """Each run is made once. With `or_whole`, a whole run that has been made serves for a part."""
        content = frozenset(tree.items())
        if or_whole and (content, None, False) in self._runs:
            selection = None
        if (key := (content, selection, again)) not in self._runs:
            self._runs[key] = asyncio.create_task(self._run(tree, selection, again=again))
        return await asyncio.shield(self._runs[key])

    async def _run(self, tree: Tree, selection: Selection | None, *, again: bool) -> Report:
        # A part of the new code's tests need not wait for the whole suite, if it can have a tree of its own.
        is_aside = not tree and selection is not None and not again and await self._runner.is_isolated()
        if (key := (frozenset(tree.items()), is_aside)) not in self._open:
            self._open[key] = await self._resources.enter_async_context(self._runner.open(tree))
        return await self._open[key].run(self._check, selection)

    def _status(self, report: Report, test: TestResult) -> Status:
        return status_in(report, test, self._check)

    def _select(self, files: Iterable[str], tests: Sequence[TestResult] = ()) -> Selection | None:
        """None is the whole check."""
        files = tuple(sorted(set(files)))
        return Selection(files, tuple(tests)) if files and all(files) and not self._hints.exact else None

    def _by_file(self, tests: Sequence[TestResult]) -> Selection | None:
        return self._select(test.file for test in tests)

    def _by_name(self, tests: Sequence[TestResult]) -> Selection | None:
        if len(tests) > MAX_NAMED_TESTS or not all(test.path for test in tests):
            return self._by_file(tests)
        return self._select((test.file for test in tests), tests)

    async def _conclude(self) -> Proof:
        found = self._found
        new = None if self._is_known_to_pass else await self._report(_NEW)
        doubted = {*found.flaky, *found.changed, *found.bent}
        shown = [test for name, test in found.shown.items() if name not in doubted]
        shown = [test for test in shown if not new or self._status(new, test) in ("passed", "absent")]
        details = await asyncio.to_thread(lambda: {t.name: self._sources.describe(t) for t in shown[:MAX_DESCRIBED]})
        for group in (found.already_failing, found.changed, found.bent, found.added_failing, found.broken):
            details |= {name: clip(why, MAX_MESSAGE_CHARACTERS) for name, why in list(group.items())[:MAX_DESCRIBED]}
        return Proof(
            shown_by=tuple(test.name for test in shown),
            broken=tuple(found.broken),
            already_failing=tuple(found.already_failing),
            added_failing=tuple(found.added_failing),
            changed_tests=(*found.bent, *found.changed),
            bent=tuple(found.bent),
            flaky=tuple(found.flaky),
            details={name: text for name, text in details.items() if text},
            checks=(self._check.line,),
            passing=sum(test.outcome == "passed" and not test.is_lint for test in new.tests.values()) if new else 0,
            unknown=tuple(found.unknown),
            notes=tuple(found.notes),
        )


def _may_hold_tests(path: str) -> bool:
    return holds_tests(path) or path.endswith(".rs")


def _alike(first: str, second: str) -> bool:
    """Whether two failures read the same, but for line numbers, times and addresses."""
    noise = re.compile(r"0x[0-9a-f]+|\d+")
    return noise.sub("", first)[:200] == noise.sub("", second)[:200]
