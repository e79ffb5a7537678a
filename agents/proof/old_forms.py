"""Do the existing tests still pass as they were? Only those that were edited run, unless the edit reaches further."""

import asyncio
from dataclasses import replace

from ...tools.code.roles import is_test, language_of
from ...tools.common.text import counted
from .findings import Findings
from .model import Report, Selection, TestResult
from .outcomes import failures_in, is_itemised, is_single
from .runs import NEW, Runs
from .trees import may_hold_tests


async def find_changed(runs: Runs, found: Findings) -> None:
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
        await _judge(runs, kept, selection, found)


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


async def _judge(runs: Runs, kept: Report, selection: Selection | None, found: Findings) -> None:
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
