"""Finding out from failing tests where their fault may be."""

import asyncio
import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import dirname

from ..proof.assertions import TestSources
from ..proof.change import FileChange
from ..proof.model import Check, LineTrace, Report, Selection, TestResult, Tree
from ..proof.runner import CheckRunner
from ..proof.scratch import ScratchError
from .model import FaultEvidence, Frame

BUDGET_SECONDS = 20.0
# A suite that is this quick is traced in one run. In a slower one the failing tests go first, so that they finish.
QUICK_SUITE_SECONDS = 8
MAX_FAILING = 20
MAX_PASSING = 150
MAX_PASSING_FILES = 4
MAX_FRAMES = 50
MAX_OUTPUT_CHARACTERS = 50_000

_PYTHON_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,7})')
_PLACE = re.compile(r"(?<![\w./@+-])([\w./@+-]{1,500}\.\w{1,4}):(\d{1,7})\b(?!: \w*Warning)")


async def gather_evidence(
    runner: CheckRunner,
    check: Check,
    tree: Tree,
    report: Report,
    failing: Sequence[TestResult],
    *,
    seconds: float = BUDGET_SECONDS,
) -> FaultEvidence:
    """`report` is that of `check` on `tree`. What cannot be traced within `seconds` is left out."""
    failing = [test for test in failing if not test.is_lint][:MAX_FAILING]
    traces = await _trace(runner, check, tree, report, failing, seconds)
    return await asyncio.to_thread(_evidence, runner.project, tree, report, failing, traces)


async def _trace(
    runner: CheckRunner, check: Check, tree: Tree, report: Report, failing: Sequence[TestResult], seconds: float
) -> list[LineTrace]:
    if report.only_failures or not (chosen := tuple(test for test in failing if test.file)):
        return []
    passing = _neighbours(report, chosen)
    batches = [chosen + passing] if report.seconds <= QUICK_SUITE_SECONDS else [chosen, passing]
    deadline = time.monotonic() + seconds
    traces: list[LineTrace] = []
    with suppress(ScratchError):
        async with runner.open(tree) as opened:
            for tests in filter(None, batches):
                if (left := deadline - time.monotonic()) > 0:
                    traces += (await opened.run(check, Selection(tests=tests, trace_seconds=left))).traces
                if not traces:
                    break
    return traces


def _neighbours(report: Report, failing: Sequence[TestResult]) -> tuple[TestResult, ...]:
    """The passing tests nearest to the failing ones, which are the likeliest to differ from them in little."""
    tests = list(report.tests.values())
    names, files = {test.name for test in failing}, {test.file for test in failing}
    places = [n for n, test in enumerate(tests) if test.name in names] or [0]
    passing = [n for n, test in enumerate(tests) if test.outcome == "passed" and test.file and not test.is_lint]
    passing.sort(key=lambda n: (tests[n].file not in files, min(abs(n - place) for place in places)))
    # Each further file costs an import, and each further folder may cost a build.
    folders = set(map(dirname, files))
    nearby = dict.fromkeys(tests[n].file for n in passing if dirname(tests[n].file) in folders)
    files.update(list(nearby)[:MAX_PASSING_FILES])
    return tuple(tests[n] for n in passing if tests[n].file in files)[:MAX_PASSING]


def _evidence(
    project: Path, tree: Tree, report: Report, failing: Sequence[TestResult], traces: Sequence[LineTrace]
) -> FaultEvidence:
    wanted = {(test.file, test.path) for test in failing}
    failed = [trace for trace in traces if trace.failed and (trace.file, trace.path) in wanted]
    messages = [test.message for test in failing] or [*report.unloaded.values()]
    frames = [frame for text in (*(trace.stack for trace in failed), *messages) for frame in frames_in(text)]
    # The output also holds the failures of tests that the job is not about.
    if sum(test.outcome == "failed" for test in report.tests.values()) <= len(failing):
        frames += frames_in(report.output[-MAX_OUTPUT_CHARACTERS:])
    sources = TestSources(project, {path: FileChange(None, file) for path, file in tree.items()})
    stacks = {(trace.file, trace.path): trace.stack for trace in failed}
    values = {(trace.file, trace.path): trace.values for trace in failed}
    return FaultEvidence(
        values={test.name: values.get((test.file, test.path), "") for test in failing},
        stacks={test.name: tuple(frames_in(stacks.get((test.file, test.path)) or test.message)) for test in failing},
        frames=tuple(dict.fromkeys(frames))[:MAX_FRAMES],
        test_files=tuple(dict.fromkeys([test.file for test in failing if test.file] or report.unloaded)),
        test_names=tuple(dict.fromkeys(title for test in failing for title in test.path or [test.name])),
        test_words=tuple(dict.fromkeys(word for test in failing for word in sources.words(test))),
        coverage=ochiai(failed, [trace for trace in traces if not trace.failed]),
    )


def frames_in(text: str) -> list[Frame]:
    """The places that a failure names, innermost first."""
    places = _PLACE.findall(text)
    # Python prints the innermost last.
    python = [*_PYTHON_FRAME.findall(text), *(place for place in places if place[0].endswith(".py"))]
    others = (place for place in places if not place[0].endswith(".py"))
    return [Frame(path.removeprefix("./"), int(line) - 1) for path, line in (*reversed(python), *others)]


def ochiai(failed: Sequence[LineTrace], passed: Sequence[LineTrace]) -> dict[str, dict[int, float]]:
    in_failed, in_passed = (
        Counter((path, row) for trace in traces for path, rows in trace.rows.items() for row in rows)
        for traces in (failed, passed)
    )
    scores: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for (path, row), count in in_failed.items():
        scores[path][row] = count / math.sqrt(len(failed) * (count + in_passed[path, row]))
    return dict(scores)
