"""Does a test show the change? The likeliest tests run on the old code first, and the rest only if need be."""

import asyncio
from dataclasses import replace

from .assertions import TestSources
from .findings import Findings
from .model import Report, Selection, TestResult
from .outcomes import failures_in, is_itemised, is_single
from .runs import NEW, Runs
from .syntax import keeps_its_examples
from .trees import may_hold_tests


class Showing:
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
