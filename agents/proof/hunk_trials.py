"""Taking back each hunk alone, to find those that no test notices."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from weakref import WeakSet

from ..events import Proof
from .change import Change
from .hunks import Hunk, hunks_of
from .model import Check, Report, Selection, Tree
from .outcomes import FAILING, failures_in, is_itemised, status_in
from .runner import MAX_SIDE_BY_SIDE, CheckRunner
from .runs import MAX_NAMED_TESTS
from .scratch import ScratchError, ScratchTree

OUT_OF_TIME = "the time ran out"
NOTHING_PASSES = "no test passes on the new code"


@dataclass(frozen=True)
class HunkFindings:
    """What came of taking back each hunk of the source."""

    # Each with a test that passes on the new code, and fails without it.
    noticed: Mapping[Hunk, str]
    unnoticed: Sequence[Hunk]
    # Each with the reason why there is no answer.
    untried: Mapping[Hunk, str]


class RecordingRunner(CheckRunner):
    """Keeps each check's whole run on the new code, so that the hunks need not repeat it."""

    @cached_property
    def baselines(self) -> dict[Check, Report]:
        return {}

    @cached_property
    def _unchanged(self) -> WeakSet[ScratchTree]:
        return WeakSet()

    async def make(self, tree: Tree, resources: AsyncExitStack) -> ScratchTree:
        scratch = await super().make(tree, resources)
        if not tree:
            self._unchanged.add(scratch)
        return scratch

    async def run_in(self, scratch: ScratchTree, check: Check, selection: Selection | None) -> Report:
        report = await super().run_in(scratch, check, selection)
        if scratch in self._unchanged and selection is None and check.kind == "tests" and not report.cannot_start:
            self.baselines.setdefault(check, report)
        return report


class HunkTrials:
    """Tries every hunk on the tests that show the change, and then those that are left on each whole check."""

    def __init__(
        self, runner: RecordingRunner, change: Change, proof: Proof, budget: float, progress: Callable[[str], None]
    ) -> None:
        """`runner` is the one that has made `proof`. `budget` is in seconds."""
        self._runner = runner
        self._change = change
        self._proof = proof
        self._budget = budget
        self._progress = progress
        self._longest_run = runner.timeout
        self._baselines = {check: report for check, report in runner.baselines.items() if _can_notice(report)}
        self._noticed: dict[Hunk, str] = {}
        self._untried: dict[Hunk, str] = {}
        # The hunks that each whole check has passed without.
        self._missed: dict[Check, set[Hunk]] = {check: set() for check in self._baselines}

    async def run(self) -> HunkFindings:
        deadline = asyncio.get_running_loop().time() + self._budget
        hunks = await self._hunks(deadline)
        if not self._baselines:
            return HunkFindings({}, (), dict.fromkeys(hunks, NOTHING_PASSES))
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                for check, baseline in self._baselines.items():
                    await self._try_showing_tests(hunks, check, baseline)
                for check, baseline in self._baselines.items():
                    await self._try_all(hunks, check, None, baseline)
        unnoticed = set.intersection(*self._missed.values())
        answered = unnoticed | self._noticed.keys()
        return HunkFindings(
            {hunk: self._noticed[hunk] for hunk in hunks if hunk in self._noticed},
            [hunk for hunk in hunks if hunk in unnoticed],
            {hunk: self._untried.get(hunk, OUT_OF_TIME) for hunk in hunks if hunk not in answered},
        )

    async def _hunks(self, deadline: float) -> list[Hunk]:
        stop = Event()
        timer = asyncio.get_running_loop().call_at(deadline, stop.set)
        try:
            return await asyncio.to_thread(hunks_of, self._change, list(self._runner.baselines), stop)
        finally:
            timer.cancel()
            stop.set()

    async def _try_showing_tests(self, hunks: Sequence[Hunk], check: Check, baseline: Report) -> None:
        tests = tuple(baseline.tests[name] for name in self._proof.shown_by if name in baseline.tests)
        if not (hunks and tests and all(test.file for test in tests)):
            return
        by_name = len(tests) <= MAX_NAMED_TESTS and all(test.path for test in tests)
        selection = Selection(tuple(sorted({test.file for test in tests})), tests if by_name else ())
        self._runner.timeout = self._patience(baseline)
        with suppress(ScratchError):
            # A test may pass only among the others.
            if _can_notice(alone := await self._runner.run(check, {}, selection)):
                await self._try_all(hunks, check, selection, alone)

    async def _try_all(self, hunks: Sequence[Hunk], check: Check, part: Selection | None, baseline: Report) -> None:
        async def work_through(queue: Iterator[tuple[int, Hunk]]) -> None:
            for number, hunk in queue:
                self._progress(f"Hunk {number} of {len(waiting)} on {tests}: {hunk.place}")
                await self._try(hunk, check, part, baseline)

        waiting = [hunk for hunk in hunks if hunk not in self._noticed and hunk not in self._untried]
        tests = "the showing tests" if part else f"`{check.line}`"
        queue = enumerate(waiting, 1)
        self._runner.timeout = self._patience(baseline)
        async with asyncio.TaskGroup() as workers:
            for _ in range(MAX_SIDE_BY_SIDE if await self._runner.is_isolated() else 1):
                workers.create_task(work_through(queue))

    async def _try(self, hunk: Hunk, check: Check, part: Selection | None, baseline: Report) -> None:
        try:
            report = await self._runner.run(check, await asyncio.to_thread(hunk.tree, self._change, check), part)
        except ScratchError as error:
            self._untried[hunk] = str(error)
            return
        if report.exit_code is None:
            self._untried[hunk] = f"without it the tests did not end in {self._runner.timeout:.0f} s"
        elif not is_itemised(report) and any(test.is_lint for test in failures_in(report, check)):
            self._untried[hunk] = "without it a linter fails before the tests run"
        elif witness := next((name for name in _lost(check, baseline, report) if name not in self._proof.flaky), ""):
            self._noticed[hunk] = witness
        elif part is None:
            self._missed[check].add(hunk)

    def _patience(self, usual: Report) -> float:
        """Long enough for a slow run, and short enough that one which hangs leaves time for the other hunks."""
        generous = min(3 * usual.seconds + 5, self._budget / 3)
        return min(max(generous, 1.5 * usual.seconds + 1), self._longest_run)


def _can_notice(report: Report) -> bool:
    if report.exit_code is None or report.ran_nothing:
        return False
    if is_itemised(report):
        return any(test.outcome == "passed" and not test.is_lint for test in report.tests.values())
    return report.exit_code == 0 or report.only_failures


def _lost(check: Check, baseline: Report, report: Report) -> Iterator[str]:
    """The tests that passed in `baseline`, and fail in `report`."""
    for test in (*baseline.tests.values(), *failures_in(report, check)):
        if status_in(baseline, test, check) == "passed" and status_in(report, test, check) in FAILING:
            yield from [] if test.is_lint else [test.name]
