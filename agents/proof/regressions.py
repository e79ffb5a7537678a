"""Has anything broken? The new code runs whole, and only what fails there runs on the old."""

import re

from .findings import Findings
from .model import TestResult
from .outcomes import failures_in, message_in
from .runs import NEW, Runs

_NOISE = re.compile(r"0x[0-9a-f]+|\d+")


class CannotStartError(Exception):
    """The check's program is not installed. The message is its output."""


async def find_broken(runs: Runs, found: Findings) -> None:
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


def _alike(first: str, second: str) -> bool:
    """Whether two failures read the same, but for line numbers, times and addresses."""
    return _NOISE.sub("", first)[:200] == _NOISE.sub("", second)[:200]
