"""The words in which every front end speaks of calls and endings. Plain text, safe to print."""

from collections.abc import Sequence

from ...tools.code.diff import diff_stat
from ...tools.code.diff import files_in as files_in
from ...tools.common.text import counted, one_line
from ...tools.common.untrusted import unmarked
from .. import events as ev
from ..proof.summary import detail_beside, proof_lines, why_unproven

MAX_FILES_NAMED = 8
UNPROVEN_MARK = "○"
PROVING = "Running the tests on the old code and on the new"
REVIEWING = {"request": "Reading the request", "finish": "Reviewing the answer"}
COMPACTING = "Asking the model for a checkpoint, to make room"

_MARKS = {"met": "✓", "missing": "✗", "stale": "!"}
_SUBJECTS = ("command", "question", "pattern", "url", "path", "query", "objective", "name", "reason")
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
    if isinstance(subject, list):
        subject = "; ".join(str(each.get("text", each) if isinstance(each, dict) else each) for each in subject)
    is_check = isinstance(call, ev.CheckCalled) and call.name not in (ev.PROVE, ev.TRIAL)
    return f"{'check' if is_check else one_line(call.name, 40)} {one_line(str(subject), 160)}".rstrip()


def call_mark(result: ev.CallEnded) -> str:
    """An experiment that shows nothing has not failed, and gets no tick either."""
    proofs = [each for each in result.evidence if each.kind == "proof"]
    if result.ok and proofs and not any(each.facts.get("shown_by") for each in proofs):
        return UNPROVEN_MARK
    return "✓" if result.ok else "✗"


def asking(tool: str, reason: str) -> tuple[str, str]:
    """Who asks for an approval, and why."""
    if tool == "ask_user":
        return "The model", one_line(reason, 400)
    if tool == ev.PROVE:
        return "Aries's own check", f"{one_line(reason, 400)}, on the old code and on the new"
    if tool in ev.IN_SCRATCH_TREES:
        return "Aries's own check", f"{one_line(reason, 400)}, in a copy of the project"
    return one_line(tool), one_line(reason, 400)


def outcome(result: ev.CallEnded) -> str:
    if result.outcome == "unknown":
        return "outcome unknown"
    if result.cause == "abandoned":  # Its output says so itself.
        return one_line(result.output[:1].lower() + result.output[1:], 160)
    if result.outcome != "ran":
        label = _OUTCOMES.get(result.outcome)
        return one_line(f"{label}: {result.output}" if label else result.output, 160)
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


def requirement_line(requirement: ev.Requirement, proof: ev.Proof | None = None) -> str:
    """With `proof`, it leaves out what the lines of that proof will say."""
    mark, detail = _MARKS.get(requirement.state, "-"), requirement.detail
    if requirement.state == "stale":
        detail = f"stale: {detail}"
    elif proof:
        detail = detail_beside(proof, requirement)
    if (requirement.source, requirement.state) == ("change", "untested"):
        mark = UNPROVEN_MARK
    return f"{mark} {one_line(requirement.target, 160)}{f'  ({one_line(detail, 300)})' * bool(detail)}"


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
