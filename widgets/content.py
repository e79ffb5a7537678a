"""Styled text for diffs, previews and requirements."""

from textual.content import Content

from ..agents import describe
from ..agents import events as ev
from ..tools import Preview
from ..tools.text import counted, reveal_controls, strip_controls

MUTED, GOOD, BAD, WARN = "$foreground 60%", "$text-success", "$text-error", "$text-warning"
STATUS_STYLES = {"verified": GOOD, "answered": MUTED, "running": MUTED, "error": BAD, "unverified": BAD}

_STATE_STYLES = {"met": GOOD, "missing": BAD, "stale": WARN}
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": MUTED, "\\": MUTED}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(strip_controls(text).expandtabs(4), style)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)


def diff(text: str, limit: int) -> Content:
    body = reveal_controls(text).expandtabs(4).rstrip("\n").split("\n")[2:]
    shown = [Content.styled(line, _DIFF_STYLES.get(line[:1], "")) for line in body[:limit]]
    more = [Content.styled(f"… {counted(len(body) - limit, 'more line')}", MUTED)] if body[limit:] else []
    return lines(*shown, *more) if body else Content.styled("(no lines change)", MUTED)


def preview(shown: Preview, limit: int) -> Content:
    return diff(shown.text, limit) if shown.kind == "diff" else Content(reveal_controls(shown.text).expandtabs(4))


def requirement(each: ev.Requirement) -> Content:
    return Content(describe.requirement_line(each)).stylize(_STATE_STYLES.get(each.state, MUTED), 0, 1)


def receipt(end: ev.RunFinished) -> Content:
    status = (end.status.upper(), f"bold {STATUS_STYLES.get(end.status, WARN)}")
    parts = [
        Content.assemble(status, "  ", describe.verdict(end)),
        *map(requirement, (*end.requirements, *end.excused)),
    ]
    notes = [describe.changed_line(end), "Send a message to go on." if end.status == "budget" else ""]
    return lines(*parts, *(Content.styled(note, MUTED) for note in notes if note))
