"""How things stand before a repair: which tests fail, and which functions are suspected."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ...tools.code.textfile import TextFile, plain
from ...tools.common.terms import stems
from ...tools.common.text import one_line
from ...tools.common.threads import in_thread
from ...tools.contract import Record
from ..gate.boundary import Boundary
from ..locating.evidence import gather_evidence
from ..locating.index import FunctionIndex
from ..locating.model import FaultEvidence, Frame, Suspect
from ..proof.change import text_in
from ..proof.model import Check, Report, Selection, TestResult
from ..proof.outcomes import failures_in
from ..proof.runner import CheckRunner
from .failures import describe_failure, raised_at
from .patch import Patch, tree_of
from .sites import Site, line_of, sites_in

MAX_FAILING = 200
MAX_MESSAGE_CHARACTERS = 300
MAX_VALUES_CHARACTERS = 160
# Added to the score of the function that raises the failure. It puts that ahead of one which the test only names.
CRASH = 2


class Lead(Record):
    """What the request gives to go by."""

    request: str
    keywords: str = ""
    # The files of tests that it names.
    test_files: tuple[str, ...] = ()
    # It is about whatever fails, and not only about failures that share its words.
    any_failure: bool = False


class Survey(Record):
    """The failing tests and the suspected functions, before a repair."""

    # None if no tests can be run.
    check: Check | None = None
    # What has been changed so far.
    patch: Patch = ()
    # The failures that the job is about, and the words for one of them.
    failing: tuple[TestResult, ...] = ()
    failure: str = ""
    suspects: tuple[Suspect, ...] = ()
    # Those of each suspect.
    sites: tuple[tuple[Site, ...], ...] = ()
    # How long the tests took, and whether that was all of them.
    seconds: float = 0
    is_whole: bool = False
    # They need the network, and may have it.
    online: bool = False


async def first_run(runner: CheckRunner, boundary: Boundary, survey: Survey, lead: Lead) -> tuple[Survey, Report]:
    """By the first of the check's commands that can start; and the tests that the request names, if those fail."""
    assert survey.check
    tree = await asyncio.to_thread(tree_of, survey.patch, boundary)
    selections = [Selection(lead.test_files)] * bool(lead.test_files) + [None] * (
        lead.any_failure or not lead.test_files
    )
    for command in (survey.check.command, *survey.check.alternatives):
        check = replace(survey.check, command=command, alternatives=())
        for selection in selections:
            report = await runner.run(check, tree, selection)
            if failures_in(report, check) or report.exit_code is None:
                break
        if not report.cannot_start:
            break
    found = {"check": None if report.cannot_start else check, "seconds": report.seconds, "is_whole": not selection}
    return survey.model_copy(update=found), report


async def with_findings(runner: CheckRunner, boundary: Boundary, survey: Survey, lead: Lead, report: Report) -> Survey:
    failing = _at_issue(failures_in(report, survey.check), lead) if survey.check and not report.ran_nothing else []
    tree, evidence, failure = await asyncio.to_thread(tree_of, survey.patch, boundary), FaultEvidence(), ""
    shown: TestResult | None = None
    texts = {path: plain(text_in(file)) for path, file in tree.items()}
    indexing = asyncio.create_task(in_thread(lambda stop: FunctionIndex.build(boundary, stop, texts)))
    try:
        if failing and survey.check:
            evidence = await gather_evidence(runner, survey.check, tree, report, failing)
            shown, failure = await asyncio.to_thread(describe_failure, boundary.project, tree, failing, evidence.frames)
        index = await indexing
    finally:
        indexing.cancel()
    text = "\n".join([lead.request, *(test.message for test in failing[:1])])
    suspects = await asyncio.to_thread(index.rank, text, lead.keywords.split(), evidence)
    crashes = await asyncio.to_thread(
        lambda: {name: raised_at(frames, boundary.project) for name, frames in evidence.stacks.items()}
    )
    crash = crashes.get(shown.name) if shown else None
    # A name that the source itself lacks is a fault in a function, and not something to add.
    kept = tuple(
        replace(
            test,
            message=test.message[:MAX_MESSAGE_CHARACTERS],
            missing_name=test.missing_name and not crashes.get(test.name),
        )
        for test in failing
    )
    suspects = sorted((_weighed(each, crash) for each in suspects), key=lambda each: -each.score)

    def examine(suspect: Suspect) -> tuple[tuple[Site, ...], list[str]]:
        """Its sites, and the words for the one that raises the failure."""
        source = texts.get(suspect.path) or TextFile.read(boundary.resolve(suspect.path)).text
        own = sites_in(source, suspect, evidence, failure, crash) if failing else ()
        return own, [f"In {suspect.name}: {line_of(suspect.path, source, site)}" for site in own if site.is_crash]

    examined = await asyncio.to_thread(lambda: list(map(examine, suspects)))
    sites, raised = tuple(own for own, _ in examined), [line for _, lines in examined for line in lines]
    if raised and shown and evidence.stacks[shown.name][0] == crash and (values := evidence.values[shown.name]):
        raised[0] += f"\nThere, {one_line(values, MAX_VALUES_CHARACTERS)}"
    marked = (replace(each, rows=tuple(site.row for site in own)) for each, own in zip(suspects, sites, strict=True))
    found = {"failing": kept, "failure": "\n".join([failure, *raised[:1]]), "suspects": tuple(marked), "sites": sites}
    return survey.model_copy(update=found)


def _weighed(suspect: Suspect, crash: Frame | None) -> Suspect:
    raises = crash is not None and crash.path == suspect.path and suspect.start <= crash.row < suspect.end
    return replace(suspect, score=suspect.score + CRASH * raises)


def _at_issue(failures: Sequence[TestResult], lead: Lead) -> list[TestResult]:
    """A project may have failures that nobody asked about."""
    tests = [test for test in failures if not test.is_lint] or list(failures) * lead.any_failure
    named = [
        test for test in tests if test.path and test.path[-1] in lead.request and len(test.path[-1]) > len("test_")
    ]
    if named or lead.any_failure or lead.test_files:
        return (named or tests)[:MAX_FAILING]
    words = stems(f"{lead.request} {lead.keywords}") - {"test"}
    return [test for test in tests if words & _stems_of(test)][:MAX_FAILING]


def _stems_of(test: TestResult) -> set[str]:
    """Those of its name; and of its message, if that names what it lacks."""
    text = f"{test.name.rpartition('/')[2]} {test.message * (test.missing_name or (not test.path and bool(test.file)))}"
    return stems(text) | stems(text, split_names=True) if test.file else set()
