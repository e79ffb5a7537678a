"""Trying candidates in scratch trees. The best is cut down to what the tests need, and held to the whole suite."""

import asyncio
import re
from collections.abc import Sequence

from ...tools.code.textfile import TextFile
from ...tools.contract import Record
from ..gate.boundary import Boundary
from ..locating.evidence import frames_in
from ..proof.model import Report, Selection, TestResult, Tree
from ..proof.outcomes import FAILING, failures_in, is_single, message_in, status_in
from ..proof.runner import CheckRunner
from ..proof.summary import failure_line
from .excerpt import bare_lines
from .failures import describe_failure, source_files
from .nearby import compare
from .patch import Patch, patched, size_of, tree_of
from .survey import MAX_MESSAGE_CHARACTERS, Survey

MAX_TRIMMED_HUNKS = 6
MAX_FINALISTS = 3
MAX_BROKEN = 20
# A runner cannot select every name, such as one with an escape in it. The whole suite then decides.
_MENDED = ("passed", "absent")
NEVER_ENDS = "The tests no longer end."

_STORED = re.compile(r"^\s*([\w$]+(?:\.[\w$]+)+)(?:\[.*\])?\s*(?:[-+*/|&]?=(?!=)|\+\+|--)")
_TOKEN = re.compile(r"[\w$]+|\S")
_CALLED = re.compile(r"[\w$.]*[\w$](?=\()")


class TrialResult(Record):
    """How a candidate did."""

    patch: Patch
    # How many of the job's tests still fail.
    unfixed: int = 0
    # Those now fail in another way, so it may have mended the rest by chance.
    disturbs: bool = False
    # The tests that it breaks, the words for one of them, and the files which that one runs through.
    broken: tuple[str, ...] = ()
    failure: str = ""
    files: tuple[str, ...] = ()
    # New crashes and hangs, on inputs near the tests' own, and values that are no longer stored.
    faults: tuple[str, ...] = ()
    # The call that it takes away, if that is all it does. Such a change often passes only for want of a test.
    dropped: str = ""

    @property
    def passes(self) -> bool:
        return not (self.unfixed or self.broken)

    @property
    def rank(self) -> tuple[int, ...]:
        """The least is the best."""
        return len(self.broken), self.unfixed, bool(self.faults), bool(self.dropped), size_of(self.patch)


class Trial:
    """Finds the best of several candidates for a survey's failing tests."""

    def __init__(self, runner: CheckRunner, boundary: Boundary, survey: Survey) -> None:
        assert survey.check
        self._runner = runner
        self._boundary = boundary
        self._survey = survey
        self._check = survey.check
        self._longest = runner.timeout
        self._selection = Selection.of(survey.failing)

    async def best_of(
        self, candidates: Sequence[Patch], *, trim: bool, function: tuple[str, str] | None
    ) -> TrialResult:
        """Of those that do equally well, the first. `function` is the path and name of what they change."""
        if not self._survey.failing:
            return await self._held_to_the_suite(candidates[0], 0)
        counts = await asyncio.gather(*map(self._unfixed, candidates))
        if (unfixed := min(counts)) >= len(self._survey.failing):
            return TrialResult(patch=candidates[0], unfixed=unfixed)
        for patch in [each for each, count in zip(candidates, counts, strict=True) if count == unfixed][:MAX_FINALISTS]:
            needed = await self._trimmed(patch, unfixed) if trim else patch
            result = await self._held_to_the_suite(needed, unfixed)
            if result.broken and needed != patch:
                result = await self._held_to_the_suite(patch, unfixed)
            if not result.broken:
                break
        if result.broken or not function:
            return result
        old, new = await self._tree(self._survey.patch), await self._tree(result.patch)
        comparison = await compare(self._runner, self._check, old, new, *function, self._selection)
        lost, dropped = await asyncio.to_thread(self._losses, function[0], result.patch)
        return result.model_copy(update={"faults": (*comparison.faults, *lost), "dropped": dropped})

    def _losses(self, path: str, patch: Patch) -> tuple[tuple[str, ...], str]:
        source = TextFile.read(self._boundary.resolve(path)).text
        old, new = (patched(each, path, source) or "" for each in (self._survey.patch, patch))
        return lost_effects(path, old, new), dropped_call(path, old, new)

    async def _unfixed(self, patch: Patch) -> int:
        self._runner.timeout = self._patience
        report, failing = (
            await self._runner.run(self._check, await self._tree(patch), self._selection),
            self._survey.failing,
        )
        # A file that could not even be loaded is mended only once its tests pass.
        files = {test.file for test in failures_in(report, self._check)}
        has_run = any(test.outcome == "passed" for test in report.tests.values())
        return sum(
            status_in(report, test, self._check) not in _MENDED[: 1 + has_run]
            or (not is_single(test, self._check) and any(file.startswith(test.file) for file in files))
            for test in failing
        )

    async def _trimmed(self, patch: Patch, unfixed: int) -> Patch:
        own = [each for each in patch if each not in self._survey.patch]
        for hunk in own if 1 < len(own) <= MAX_TRIMMED_HUNKS else ():
            rest = tuple(each for each in patch if each != hunk)
            if len(rest) > len(self._survey.patch) and await self._unfixed(rest) <= unfixed:
                patch = rest
        return patch

    async def _held_to_the_suite(self, patch: Patch, unfixed: int) -> TrialResult:
        self._runner.timeout = self._patience if self._survey.is_whole else self._longest
        report = await self._runner.run(self._check, tree := await self._tree(patch))
        if report.exit_code is None and self._runner.timeout < self._longest:
            return TrialResult(patch=patch, unfixed=unfixed, broken=(self._check.line,), failure=NEVER_ENDS)
        still = {test.name for test in failures_in(report, self._check)}.intersection(
            test.name for test in self._survey.failing
        )
        unfixed = max(unfixed, len(still))
        if not (broken := await self._broken_in(report)):
            failing = (test for test in self._survey.failing if test.name in still)
            disturbs = any(_gist(test.message) != _gist(message_in(report, test)) for test in failing)
            return TrialResult(patch=patch, unfixed=unfixed, disturbs=disturbs)
        project, frames = self._boundary.project, frames_in(report.output)
        _, failure = await asyncio.to_thread(describe_failure, project, tree, broken, frames)
        return TrialResult(
            patch=patch,
            unfixed=unfixed,
            broken=tuple(test.name for test in broken[:MAX_BROKEN]),
            failure=failure,
            files=tuple(await asyncio.to_thread(source_files, frames, project)),
        )

    async def _broken_in(self, report: Report) -> list[TestResult]:
        known = {test.name for test in self._survey.failing}
        failures = [test for test in failures_in(report, self._check) if test.name not in known]
        if not failures or report.cannot_start or report.ran_nothing:
            return []
        self._runner.timeout = self._longest
        by_file = Selection.of(failures, by_name=False)
        before = await self._runner.run(self._check, await self._tree(self._survey.patch), by_file)
        return [test for test in failures if status_in(before, test, self._check) not in FAILING]

    @property
    def _patience(self) -> float:
        """A wrong candidate often loops for ever."""
        return min(3 * self._survey.seconds + 5, self._longest) if self._survey.seconds else self._longest

    async def _tree(self, patch: Patch) -> Tree:
        return await asyncio.to_thread(tree_of, patch, self._boundary)


def _gist(message: str) -> str:
    """Without the addresses of objects, which differ from run to run."""
    return re.sub(r"0x\w+", "", failure_line(message[:MAX_MESSAGE_CHARACTERS]))


def lost_effects(path: str, before: str, after: str) -> tuple[str, ...]:
    """A line for each attribute that the new text sets in fewer places, with none set in its stead. It blocks."""
    old, new = (
        [found[1] for line in bare_lines(path, each) if (found := _STORED.match(line))] for each in (before, after)
    )
    lost = dict.fromkeys(name for name in old if new.count(name) < old.count(name)) if len(new) < len(old) else {}
    return tuple(f"`{name}` was set before, and no longer is" for name in lost)


def dropped_call(path: str, before: str, after: str) -> str:
    """What was called in the one stretch that the new text lacks, if it adds nothing. It blocks."""
    old_text, new_text = ("\n".join(bare_lines(path, each)) for each in (before, after))
    tokens = list(_TOKEN.finditer(old_text))
    old, new = [each[0] for each in tokens], _TOKEN.findall(new_text)
    start = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
    end = start + len(old) - len(new)
    if end <= start or old[end:] != new[start:]:
        return ""
    called = _CALLED.search(old_text, tokens[start].start(), tokens[end - 1].end())
    return called[0] if called else ""
