"""The experiment for one check. Three questions are asked side by side, and their answers make the proof."""

import asyncio
from collections.abc import Iterable

from ...tools.common.text import clip
from ..events import Proof
from .assertions import TestSources
from .findings import Findings
from .model import TestResult
from .old_forms import find_changed
from .regressions import find_broken
from .runs import NEW, Runs
from .showing import Showing

MAX_DESCRIBED = 20
MAX_MESSAGE_CHARACTERS = 1500


async def experiment(runs: Runs) -> Proof:
    """Raises CannotStartError or ScratchError."""
    found = Findings()
    sources = TestSources(runs.runner.project, runs.change)
    tasks = [asyncio.create_task(find_broken(runs, found))]
    if runs.check.kind == "tests":
        tasks += map(asyncio.create_task, (Showing(runs, sources, found).find(), find_changed(runs, found)))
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
