"""Styled text for previews and receipts."""

import re
from collections.abc import Collection

from textual.content import Content

from ..agents import events as ev
from ..agents.proof.summary import DETAIL_INDENT
from ..agents.views import describe
from ..tools.code import textfile
from ..tools.common.text import clip, counted, reveal_controls, strip_controls
from ..tools.contract import Preview
from .diffs import diff
from .styles import MARK_STYLES, MUTED, STATUS_STYLES, WARN
from .wrapping import hanging, under


def plain(text: str, style: str = "") -> Content:
    return Content.styled(strip_controls(textfile.plain(text)).expandtabs(4), style)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)


def abridged(text: str, limit: int) -> str:
    """At most `limit` lines, from the head and the tail."""
    rows = clip(text.rstrip(), 100 * limit).split("\n")
    middle = f"… {counted(len(rows) - limit, 'more line')} …"
    return "\n".join(rows if len(rows) <= limit else [*rows[: limit // 3], middle, *rows[limit // 3 - limit :]])


def preview(shown: Preview, limit: int, width: int, left_out: Collection[str], context: int) -> Content:
    """A diff may come after a command."""
    start = re.search(r"^--- ", shown.text, re.MULTILINE) if shown.kind == "diff" else None
    words = Content(reveal_controls(shown.text[: start.start()].rstrip() if start else shown.text).expandtabs(4))
    if shown.kind == "command":
        rows = enumerate(words.stylize("bold").split(allow_blank=True))
        return lines(*(under(Content.styled("  " if n else "$ ", MUTED), row, width) for n, row in rows))
    changes = (
        diff(shown.text[start.start() :], limit, width, left_out, context=context, named=bool(words)) if start else None
    )
    return lines(*filter(None, [hanging(words, width), changes]))


def finding(line: str) -> Content:
    """A line of a receipt: one with a mark, or a test or its detail under that."""
    if line.startswith(DETAIL_INDENT):
        return Content.styled(line, MUTED)
    marked = Content(line).stylize(MARK_STYLES.get(line[:1], MUTED), 0, 1)
    return marked.stylize(MUTED, line.index("  (")) if "  (" in line and line.endswith(")") else marked


def headline(word: str, verdict: str) -> Content:
    return Content.assemble((f" {word.upper()} ", f"bold reverse {STATUS_STYLES.get(word, WARN)}"), " ", verdict)


def receipt(end: ev.RunFinished) -> Content:
    head = headline(describe.status_word(end.status, unproven=end.unproven), describe.verdict(end))
    found = describe.evidence_lines((*end.requirements, *end.excused), end.proof)
    found += map(describe.citation_line, end.citations)
    notes = [describe.changed_line(end), "Send a message to go on." if end.status == "budget" else ""]
    return lines(head, *map(finding, found), *(Content.styled(note, MUTED) for note in notes if note))
