"""Styled text for diffs, previews and receipts."""

from collections.abc import Collection

from textual.content import Content

from ..agents import events as ev
from ..agents.proof.summary import DETAIL_INDENT, proof_lines
from ..agents.views import describe
from ..tools.code import textfile
from ..tools.common.text import clip, counted, reveal_controls, shared_start, strip_controls
from ..tools.contract import Preview
from .styles import BAD, GOOD, MARK_STYLES, MUTED, STATUS_STYLES, WARN

MIN_LINES_OF_FILE = 4

_DIFF_STYLES = {"+": f"{GOOD} on {GOOD} 10%", "-": f"{BAD} on {BAD} 10%", "@": MUTED, "\\": MUTED}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(strip_controls(textfile.plain(text)).expandtabs(4), style)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)


def diff(text: str, limit: int, left_out: Collection[str] = ()) -> Content:
    """Of several files, each has its name above it, and a share of the lines."""
    if len(files := describe.files_in(text)) == 1:
        return _hunks(files[0][1], limit)
    parts, room = {}, limit
    for done, number in enumerate(sorted(range(len(files)), key=lambda number: len(files[number][1]))):
        name, body = files[number]
        share = max(room // (len(files) - done), MIN_LINES_OF_FILE)
        shown = Content.styled("left out", WARN) if name in left_out else _hunks(body, share)
        parts[number] = lines(Content.styled(reveal_controls(name), "bold $primary"), shown)
        room -= min(len(body), share)
    return lines(*(parts[number] for number in sorted(parts)))


def _hunks(given: list[str], limit: int) -> Content:
    body = [reveal_controls(line).expandtabs(4) for line in given]
    shown = [Content.styled(line, _DIFF_STYLES.get(line[:1], "")) for line in body[:limit]]
    for n in range(len(shown) - 1):
        if "".join(line[:1] for line in body[max(n - 1, 0) : n + 3]).strip(" @") == "-+" and body[n][:1] == "-":
            shown[n : n + 2] = _with_difference_marked(shown[n], shown[n + 1])
    more = [Content.styled(f"… {counted(len(body) - limit, 'more line')}", MUTED)] if body[limit:] else []
    return lines(*shown, *more) if body else Content.styled("(no lines change)", MUTED)


def _with_difference_marked(old: Content, new: Content) -> list[Content]:
    """For a line that has taken one other's place."""
    start = 1 + shared_start(old.plain[1:], new.plain[1:])
    same_end = shared_start(old.plain[start:][::-1], new.plain[start:][::-1])
    # Not underlined, which would turn a plus into another sign.
    marked = ((line, f"bold on {colour} 30%") for line, colour in ((old, BAD), (new, GOOD)))
    return [line.stylize(style, start, max(len(line) - same_end, start)) for line, style in marked]


def abridged(text: str, limit: int) -> str:
    """At most `limit` lines, from the head and the tail."""
    rows = clip(text.rstrip(), 100 * limit).split("\n")
    middle = f"… {counted(len(rows) - limit, 'more line')} …"
    return "\n".join(rows if len(rows) <= limit else [*rows[: limit // 3], middle, *rows[limit // 3 - limit :]])


def preview(shown: Preview, limit: int, left_out: Collection[str] = ()) -> Content:
    if shown.kind == "diff":
        return diff(shown.text, limit, left_out)
    return Content(reveal_controls(shown.text).expandtabs(4))


def proof(found: ev.Proof) -> Content:
    """Empty if there is nothing to name."""
    return lines(*map(finding, proof_lines(found)))


def finding(line: str) -> Content:
    """A line of a receipt: one with a mark, or a test or its detail under that."""
    if line.startswith(DETAIL_INDENT):
        return Content.styled(line, MUTED)
    return Content(line).stylize(MARK_STYLES.get(line[:1], MUTED), 0, 1)


def headline(word: str, verdict: str) -> Content:
    return Content.assemble((word.upper(), f"bold {STATUS_STYLES.get(word, WARN)}"), "  ", verdict)


def receipt(end: ev.RunFinished) -> Content:
    head = headline(describe.status_word(end.status, unproven=end.unproven), describe.verdict(end))
    found = describe.evidence_lines((*end.requirements, *end.excused), end.proof)
    found += map(describe.citation_line, end.citations)
    notes = [describe.changed_line(end), "Send a message to go on." if end.status == "budget" else ""]
    return lines(head, *map(finding, found), *(Content.styled(note, MUTED) for note in notes if note))
