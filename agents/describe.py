"""The words in which every front end speaks of calls and endings. Plain text, safe to print."""

from ..tools.code.diff import diff_stat
from ..tools.text import counted, one_line
from ..tools.untrusted import unmarked
from . import events as ev

MAX_FILES_NAMED = 8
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
    name = "check" if isinstance(call, ev.CheckCalled) else one_line(call.name, 40)
    return f"{name} {one_line(str(subject), 160)}".rstrip()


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


def verdict(end: ev.RunFinished) -> str:
    """What stands after the status on a receipt's first line."""
    proven = f"{sum(each.met for each in end.requirements)} of {len(end.requirements)} proven"
    untested = (
        "changed, not tested"
        if any(each.source == "change" and each.state != "predates" for each in end.excused)
        else ""
    )
    summary = "; ".join(filter(None, [proven if end.requirements else "", untested]))
    if end.citations and not summary and end.status == "answered":
        summary = (
            f"{sum(each.supported for each in end.citations)} of {counted(len(end.citations), 'source')} checked out"
        )
    return one_line(end.reason, 1000) or summary or ("nothing proven" if end.excused else _ENDINGS.get(end.status, ""))


def requirement_line(requirement: ev.Requirement) -> str:
    detail = f"stale: {requirement.detail}" if requirement.state == "stale" else requirement.detail
    return f"{_MARKS.get(requirement.state, '-')} {one_line(requirement.target, 160)}  ({one_line(detail, 300)})"


def citation_line(citation: ev.Citation) -> str:
    quote = f"“{one_line(citation.quote, 200)}” " if citation.quote else ""
    return f"{'✓' if citation.supported else '✗'} {quote}{one_line(citation.url, 200)}  ({citation.detail})"


def changed_line(end: ev.RunFinished) -> str:
    more = f" and {len(end.changed) - MAX_FILES_NAMED:,} more" if end.changed[MAX_FILES_NAMED:] else ""
    return f"Changed: {one_line(', '.join(end.changed[:MAX_FILES_NAMED]), 500)}{more}" if end.changed else ""


def receipt(end: ev.RunFinished) -> list[str]:
    details = [*map(requirement_line, (*end.requirements, *end.excused)), *map(citation_line, end.citations)]
    details.append(changed_line(end))
    return [f"{end.status.upper()}  {verdict(end)}", *(f"  {line}" for line in details if line)]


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
