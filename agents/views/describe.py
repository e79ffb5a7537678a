"""The words in which every front end speaks of calls and endings. Plain text, safe to print."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ...tools.code.diff import diff_stat
from ...tools.common.text import counted, one_line
from ...tools.common.untrusted import unmarked
from .. import events as ev
from ..proof.failure_line import failure_line

MAX_FILES_NAMED = 8
MAX_TESTS_NAMED = 5
# Of those that were failing before, or are flaky.
MAX_BYSTANDERS_NAMED = 3
# The name of the call that runs the experiment.
PROVE = "prove"
# Those of guided mode's calls, which run the tests before a repair, and on its candidates.
SURVEY, TRIAL = "survey", "trial"
IN_SCRATCH_TREES = (PROVE, SURVEY, TRIAL)
UNPROVEN_MARK = "○"
DETAIL_INDENT = " " * 4
PROVING = "Running the tests on the old code and on the new"
REVIEWING = {"request": "Reading the request", "finish": "Reviewing the answer"}
COMPACTING = "Asking the model for a checkpoint, to make room"

_MARKS = {"met": "✓", "missing": "✗", "stale": "!"}
_SUBJECTS = ("command", "pattern", "url", "path", "query", "objective", "name", "reason")
_OUTCOMES = {"invalid": "invalid", "not_run": "not run"}
_ENDINGS = {
    "answered": "nothing needed proof",
    "unverified": "evidence is missing",
    "interrupted": "stopped before the end",
}


def call_line(call: ev.CallMade) -> str:
    """The tool, and the path, command or other argument that says most."""
    call = call.unwrapped()
    subject = next((call.arguments[key] for key in (*_SUBJECTS, *call.arguments) if call.arguments.get(key)), "")
    if isinstance(call, ev.ToolCalled) and call.takes_back:
        return f"take back {one_line(str(call.arguments.get('path') or subject), 160)}"
    name = "check" if isinstance(call, ev.CheckCalled) and call.name not in (PROVE, TRIAL) else one_line(call.name, 40)
    return f"{name} {one_line(str(subject), 160)}".rstrip()


def call_mark(result: ev.CallEnded) -> str:
    """An experiment that shows nothing has not failed, and gets no tick either."""
    proofs = [each for each in result.evidence if each.kind == "proof"]
    if result.ok and proofs and not any(each.facts.get("shown_by") for each in proofs):
        return UNPROVEN_MARK
    return "✓" if result.ok else "✗"


def asking(tool: str, reason: str) -> tuple[str, str]:
    """Who asks for an approval, and why."""
    if tool == PROVE:
        return "Aries's own check", f"{one_line(reason, 400)}, on the old code and on the new"
    if tool in IN_SCRATCH_TREES:
        return "Aries's own check", f"{one_line(reason, 400)}, in a copy of the project"
    return one_line(tool), one_line(reason, 400)


def outcome(result: ev.CallEnded) -> str:
    if result.outcome == "unknown":
        return "outcome unknown"
    if result.outcome != "ran":
        label = _OUTCOMES.get(result.outcome)
        return one_line(f"{label}: {result.output.removeprefix('Not run: ')}" if label else result.output, 160)
    if result.diff:
        return diff_stat(result.diff)
    if detail := next((evidence.detail for evidence in result.evidence if evidence.detail), ""):
        return detail
    text = (unmarked(result.output) if result.source else "") or result.output
    lines = text.count("\n") + 1
    return counted(lines, "line") if result.ok and lines > 1 else one_line(text, 160)


def status_word(status: str, *, unproven: bool) -> str:
    """What screens call a status."""
    return "unproven" if unproven else status


def verdict(end: ev.RunFinished) -> str:
    """What stands after the status on a receipt's first line."""
    if end.unproven:
        return one_line(end.reason, 1000) or why_unproven(end.proof)
    proven = f"{sum(each.met for each in end.requirements)} of {len(end.requirements)} proven"
    summary = proven if end.requirements else ""
    if any(each.source == "change" and each.state != "predates" for each in end.excused):
        summary = "; ".join(filter(None, [summary, "the change is not proved"]))
    if end.citations and not summary and end.status == "answered":
        summary = (
            f"{sum(each.supported for each in end.citations)} of {counted(len(end.citations), 'source')} checked out"
        )
    return one_line(end.reason, 1000) or summary or ("nothing proven" if end.excused else _ENDINGS.get(end.status, ""))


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


def requirement_line(requirement: ev.Requirement, proof: ev.Proof | None = None) -> str:
    """With `proof`, it leaves out what the lines of that proof will say."""
    mark, detail = _MARKS.get(requirement.state, "-"), requirement.detail
    if requirement.state == "stale":
        detail = f"stale: {detail}"
    elif proof and detail.startswith(summary := proof_summary(proof)):
        detail = (_tally(proof, requirement) + detail.removeprefix(summary)).removeprefix("; ")
    if (requirement.source, requirement.state) == ("change", "untested"):
        mark = UNPROVEN_MARK
    return f"{mark} {one_line(requirement.target, 160)}{f'  ({one_line(detail, 300)})' * bool(detail)}"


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


def citation_line(citation: ev.Citation) -> str:
    quote = f"“{one_line(citation.quote, 200)}” " if citation.quote else ""
    return f"{'✓' if citation.supported else '✗'} {quote}{one_line(citation.url, 200)}  ({citation.detail})"


def changed_line(end: ev.RunFinished) -> str:
    more = f" and {len(end.changed) - MAX_FILES_NAMED:,} more" if end.changed[MAX_FILES_NAMED:] else ""
    return f"Changed: {one_line(', '.join(end.changed[:MAX_FILES_NAMED]), 500)}{more}" if end.changed else ""


def evidence_lines(requirements: Sequence[ev.Requirement], proof: ev.Proof | None) -> list[str]:
    return [*(requirement_line(each, proof) for each in requirements), *(proof_lines(proof) if proof else ())]


def is_worth_a_receipt(end: ev.RunFinished) -> bool:
    """In a conversation, a plain answer stands alone."""
    return bool(end.status != "answered" or end.unproven or end.excused or end.changed or end.citations)


def receipt(end: ev.RunFinished) -> list[str]:
    details = evidence_lines((*end.requirements, *end.excused), end.proof)
    details += [*map(citation_line, end.citations), changed_line(end)]
    word = status_word(end.status, unproven=end.unproven).upper()
    return [f"{word}  {verdict(end)}", *(f"  {line}" for line in details if line)]


def retry_line(retry: ev.ModelRetry) -> str:
    return f"{retry.reason} Trying again{f' in {retry.wait:g} s' if retry.wait else ''}."


def dollars(cost: float | None) -> str:
    if cost is None:
        return "price unknown"
    return f"${cost:.4f}" if 0 < cost < 0.01 else f"${cost:.2f}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"
