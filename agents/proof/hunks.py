"""Cutting a change to the source into hunks, and taking back each alone to find those that no test notices."""

import ast
import asyncio
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from weakref import WeakSet

from ...tools.code.diff import stretches
from ...tools.code.faults import MAX_PARSED_CHARACTERS
from ...tools.code.roles import is_prose, is_test
from ...tools.code.syntax import parse_module
from ...tools.common.text import one_line
from ..events import Proof
from .change import Change, FileChange
from .model import Check, File, Report, Selection, Tree
from .outcomes import FAILING, failures_in, is_itemised, status_in
from .runner import MAX_SIDE_BY_SIDE, CheckRunner
from .scratch import ScratchError, ScratchTree
from .syntax import syntax_errors
from .trees import Trees

# How many neighbouring runs of changed lines may be joined, so that the file still parses without them.
MAX_JOINED = 4
MAX_TEXT_CHARACTERS = 160

OUT_OF_TIME = "the time ran out"
NOTHING_PASSES = "no test passes on the new code"


@dataclass(frozen=True)
class Hunk:
    """A run of changed lines, or a change to a file as a whole."""

    path: str
    # In the new file, from 1.
    line: int
    # The first changed line, after "+" or "-"; or else what became of the file.
    text: str
    # Taking it back puts `_old` in the place of these bytes. With no span, it restores the file `_whole`.
    _span: tuple[int, int] | None = field(default=None, repr=False)
    _old: bytes = field(default=b"", repr=False)
    _whole: File | None = field(default=None, repr=False)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def taken_back(self, change: Change) -> FileChange:
        """The file without this hunk, and with it."""
        new = change[self.path].new
        if not (new and self._span):
            return FileChange(self._whole, new)
        start, end = self._span
        return FileChange(replace(new, content=new.content[:start] + self._old + new.content[end:]), new)

    def tree(self, change: Change, check: Check) -> Tree:
        """The project without it. Tests that lie in the same file stay as they are."""
        return Trees.of({self.path: self.taken_back(change)}, check).before


def hunks_of(change: Change, checks: Sequence[Check], stop: Event) -> list[Hunk]:
    """Without those in tests, prose and comments. It blocks; once `stop` is set, each further file is one hunk."""
    added = {sides.new for sides in change.values() if not sides.old}
    hunks = []
    for path, sides in sorted(change.items()):
        is_moved = not sides.new and sides.old in added
        if not (is_test(path) or is_prose(path) or is_moved):
            found = [Hunk(path, 1, "changed", _whole=sides.old)] if stop.is_set() else _split(path, sides, stop)
            hunks += [hunk for hunk in found if stop.is_set() or _is_source(hunk, change, checks)]
    return hunks


def _split(path: str, sides: FileChange, stop: Event) -> Iterator[Hunk]:
    old, new = sides.old, sides.new
    if not (old and new):
        yield Hunk(path, 1, "new file" if new else "deleted file", _whole=old)
    elif any(file.mode == "link" or b"\0" in file.content for file in (old, new)):
        yield Hunk(path, 1, "changed link" if "link" in (old.mode, new.mode) else "binary file", _whole=old)
    else:
        if old.mode != new.mode:
            yield Hunk(path, 1, "changed mode", _whole=replace(new, mode=old.mode))
        yield from _line_hunks(path, old, new, stop)


def _line_hunks(path: str, old: File, new: File, stop: Event) -> Iterator[Hunk]:
    old_lines = io.BytesIO(old.content).readlines()
    new_lines = io.BytesIO(new.content).readlines()
    runs = _changed_runs(old_lines, new_lines)

    def joined(count: int) -> Hunk:
        removed = old_lines[runs[0][0].start : runs[count - 1][0].stop]
        rows = range(runs[0][1].start, runs[count - 1][1].stop)
        start = sum(map(len, new_lines[: rows.start]))
        added = new_lines[rows.start : rows.stop]
        offset, text = _first_line(removed, added)
        line = max(min(rows.start + offset + 1, len(new_lines)), 1)
        return Hunk(path, line, text, (start, start + sum(map(len, added))), b"".join(removed))

    def parses_without(hunk: Hunk) -> bool:
        without = hunk.taken_back({path: FileChange(old, new)}).old
        return stop.is_set() or not syntax_errors({path: FileChange(new, without)}, trust_grammars=True)

    while runs:
        count = next((n for n in range(1, min(MAX_JOINED, len(runs)) + 1) if parses_without(joined(n))), 1)
        yield joined(count)
        del runs[:count]


def _changed_runs(old: list[bytes], new: list[bytes]) -> list[tuple[range, range]]:
    """The rows of each side. Line ends do not count."""
    keys = ([line.replace(b"\r\n", b"\n").decode("latin-1") for line in side] for side in (old, new))
    return [(old_rows, new_rows) for same, old_rows, new_rows in stretches(*keys) if not same]


def _first_line(removed: list[bytes], added: list[bytes]) -> tuple[int, str]:
    """The first that is not blank, and how far into the hunk it is."""
    for sign, lines in (("+", added), ("-", removed)):
        for offset, line in enumerate(lines):
            if text := line.decode("utf-8-sig", errors="replace").strip():
                return offset if sign == "+" else 0, one_line(f"{sign} {text}", MAX_TEXT_CHARACTERS)
    return 0, "blank lines"


def _is_source(hunk: Hunk, change: Change, checks: Sequence[Check]) -> bool:
    sides = hunk.taken_back(change)
    if hunk.path.endswith(".py") and _differ_only_in_docstrings(sides):
        return False
    return all(Trees.of({hunk.path: sides}, check).source_changed for check in checks or [Check("")])


def _differ_only_in_docstrings(sides: FileChange) -> bool:
    if not (sides.old and sides.new and sides.old.mode == sides.new.mode):
        return False
    try:
        is_short = max(len(sides.old.content), len(sides.new.content)) <= MAX_PARSED_CHARACTERS
        return is_short and _without_docstrings(sides.old.content) == _without_docstrings(sides.new.content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _without_docstrings(source: bytes) -> str:
    module = parse_module(source)
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(module)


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


class HunkCoverage:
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
        if not (hunks and (selection := Selection.of(tests))):
            return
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
