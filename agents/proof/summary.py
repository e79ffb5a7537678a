"""A proof in words, for the model and for every front end. Plain text, safe to print."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ...tools.common.patterns import deferred
from ...tools.common.text import counted, one_line, strip_controls
from .. import events as ev

MAX_TESTS_NAMED = 5
# Of those that were failing before, or are flaky.
MAX_BYSTANDERS_NAMED = 3
DETAIL_INDENT = " " * 4

MAX_READ_CHARACTERS = 10_000
MAX_VALUES = 2

# What runners and compilers print around a failure: frames, places, banners and legends.
_FRAMING = deferred(
    r'Traceback \(|File ".*", line \d|at \S.*:\d+|panicked at |Error Trace:|\S+:\d+:$|[#>$] |(?:===|---) [A-Z]'
    r"|\+ actual - expected|[\W_]*$"
)
_EXCEPTION = deferred(r"(?:E +)?((?:\w+\.)*\w*(?:Error|Exception|Exit|Failed)\b(?: \[\w+\])?(?::.*)?)$")
_ERROR = deferred(r"(?:error(?:\[\w+\])?|panic|fatal error): |\S+:\d+(?::\d+)?: \S|\S+\(\d+,\d+\): \S|assertion ")
_VALUE = deferred(r"(?:expected|received|actual|left|right)[\w ]{0,12}: ", re.IGNORECASE)
_DIFFERENCE = deferred(r"[-+] +\S")
_TRACEBACK = deferred(r"^(?:Traceback\b|E   )", re.MULTILINE)


def why_unproven(proof: ev.Proof | None) -> str:
    if not proof or not proof.checks:
        return "the change was not tested"
    if proof.faults:
        return "the change may bring a fault that no test looks for"
    if proof.changed_tests:
        return "the old tests do not pass as they were"
    if proof.unknown or proof.shown_by:
        return "the tests have not all run"
    return "no test shows the change"


def detail_beside(proof: ev.Proof, requirement: ev.Requirement) -> str:
    """The requirement's detail, without what the lines of `proof` will say."""
    if not requirement.detail.startswith(summary := proof_summary(proof)):
        return requirement.detail
    return (_tally(proof, requirement) + requirement.detail.removeprefix(summary)).removeprefix("; ")


def _tally(proof: ev.Proof, requirement: ev.Requirement) -> str:
    if requirement.met:
        return _turned(len(proof.shown_by))
    failing = len({*proof.broken, *proof.already_failing, *proof.added_failing})
    if proof.changed_tests and not failing:
        return "passes with its tests rewritten"
    if not proof.passing:
        return "" if failing or proof.unknown else "passes"
    passing = f"{counted(proof.passing, 'test')} {_passes(proof.passing)}"
    return f"{passing}, {failing:,} {'does' if failing == 1 else 'do'} not" if failing else passing


def proof_summary(proof: ev.Proof) -> str:
    groups = (
        (proof.broken, "broken"),
        (proof.bent, "bent to the bug"),
        (proof.changed_tests[len(proof.bent) :], "with a changed expectation"),
        (proof.added_failing, "new and failing"),
        (proof.already_failing, "already failing"),
    )
    parts = [f"{len(names):,} {what}" for names, what in groups if names]
    if proof.shown_by:
        parts.insert(0, _turned(len(proof.shown_by)))
    elif not (proof.broken or proof.bent):
        parts.insert(0, "no result" if proof.unknown else "no test shows the change")
    return ", ".join(parts)


def proof_rows(proof: ev.Proof) -> list[tuple[str, str, tuple[str, ...]]]:
    """Each kind of finding that there is: its mark, what it is called, and its tests."""
    rows = [
        ("✓", "Shown by", proof.shown_by),
        ("✗", "Broken", proof.broken),
        ("✗", "Bent to the bug", proof.bent),
        ("!", "Changed expectation", tuple(name for name in proof.changed_tests if name not in proof.bent)),
        ("!", "New and failing", proof.added_failing),
        ("!", "Possible new fault", proof.faults),
        ("-", "Already failing", proof.already_failing),
        ("-", "Flaky", proof.flaky),
    ]
    return [row for row in rows if row[2]]


def proof_lines(proof: ev.Proof) -> list[str]:
    """A heading with a mark for each kind of finding; under it the tests, and under those their details."""
    lines = []
    for mark, label, names in proof_rows(proof):
        limit = MAX_BYSTANDERS_NAMED if mark == "-" else MAX_TESTS_NAMED
        lines += [f"{mark} {label}", *_test_lines(proof, names[:limit])]
        if more := names[limit:]:
            lines.append(f"  and {len(more):,} more")
    return [
        *lines,
        *(f"? {one_line(each, 300)}" for each in proof.unknown),
        *(f"- {one_line(each, 300)}" for each in proof.notes),
    ]


def detail_of(proof: ev.Proof, name: str) -> str:
    """What a test that shows the change asserts, or why another fails."""
    detail = proof.details.get(name, "")
    return one_line(detail, 160) if name in proof.shown_by else failure_line(detail)


def _test_lines(proof: ev.Proof, names: Sequence[str]) -> Iterator[str]:
    """The cases of one test often have the same detail, which is then given once."""
    for detail, alike in groupby(names, lambda name: detail_of(proof, name)):
        yield from (f"  {one_line(name, 160)}" for name in alike)
        if detail:
            yield DETAIL_INDENT + detail


def _turned(number: int) -> str:
    return f"{counted(number, 'test')} failed before and {_passes(number)} now"


def _passes(number: int) -> str:
    return "passes" if number == 1 else "pass"


def failure_line(message: str, limit: int = 160) -> str:
    text = strip_controls(message[:MAX_READ_CHARACTERS])
    lines = [line for line in map(str.strip, text.split("\n")) if not _FRAMING.match(line)]
    if not lines:
        return one_line(text, limit)
    raised = [n for n, line in enumerate(lines) if _EXCEPTION.match(line)]
    if raised and _TRACEBACK.search(text):  # Python names the error last.
        start = raised[-1]
    else:
        named = [*raised, *(n for n, line in enumerate(lines) if _ERROR.match(line))]
        start = min(named, default=0 if len(lines) <= 1 + MAX_VALUES else len(lines) - 1)
    head = found[1] if (found := _EXCEPTION.match(lines[start])) else lines[start]
    return one_line(_with_values(head, lines[start + 1 :]), limit)


def _with_values(head: str, following: list[str]) -> str:
    """Several runners put what was compared on lines of their own."""
    if values := [line for line in following[: 2 * MAX_VALUES] if _VALUE.match(line)]:
        return ", ".join(values[:MAX_VALUES])
    if head.endswith(":"):
        differences = [line for line in following if _DIFFERENCE.match(line)]
        return " ".join([head, *(differences[:MAX_VALUES] or following[:1])])
    return head
