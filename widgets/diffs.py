"""Diffs with line numbers, the language's colours, and the changed words marked."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from textual.content import Content, Span

from ..agents.views.describe import files_in
from ..tools.common.text import counted, reveal_controls, shared_start
from .styles import BAD, GOOD, MUTED, WARN
from .wrapping import hanging, wrapped

MIN_LINES_OF_FILE = 4
# A lexer can be slow on a long line, and this runs on the event loop.
MAX_COLOURED_LINES, MAX_COLOURED_CHARACTERS = 400, 300

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_SIGNS = {"+": GOOD, "-": BAD}
_TOKENS = {
    "Comment": f"italic {MUTED}",
    "Keyword": "$secondary",
    "Operator.Word": "$secondary",
    "Name.Tag": "$secondary",
    "Name.Function": "$primary",
    "Name.Class": "$primary",
    "Literal.String": "$warning",
    "Literal.Number": "$unproven",
}
_LANGUAGES = {"h": "c", "hpp": "cpp", "cc": "cpp", "yml": "yaml", "mjs": "js", "cjs": "js", "pyi": "py", "kt": "kotlin"}


def diff(
    text: str, limit: int, width: int, left_out: Collection[str] = (), *, context: int = 3, named: bool = False
) -> Content:
    """Of several files, each has its name above it, and a share of the lines. `context` lines stay around a change."""
    if len(files := files_in(text)) == 1 and not named:
        return _hunks(*files[0], limit, width, context)
    parts, room = {}, limit
    for done, number in enumerate(sorted(range(len(files)), key=lambda number: len(files[number][1]))):
        name, body = files[number]
        share = max(room // (len(files) - done), MIN_LINES_OF_FILE)
        shown = Content.styled("left out", WARN) if name in left_out else _hunks(name, body, share, width, context)
        heading = hanging(Content.styled(reveal_controls(name), "bold $secondary"), width)
        parts[number] = Content("\n").join([heading, shown])
        room -= min(len(body), share)
    return Content("\n").join(parts[number] for number in sorted(parts))


def _hunks(name: str, given: list[str], limit: int, width: int, context: int) -> Content:
    if not given:
        return Content.styled("(no lines change)", MUTED)
    body = [reveal_controls(line).expandtabs(4) for line in given[:limit]]
    lexer = _lexer(PurePosixPath(name).suffix[1:].lower())
    shown = [_coloured(line, lexer if n < MAX_COLOURED_LINES else None) for n, line in enumerate(body)]
    for n in range(len(shown) - 1):
        if "".join(line[:1] for line in body[max(n - 1, 0) : n + 3]).strip(" @") == "-+" and body[n][:1] == "-":
            shown[n : n + 2] = _with_difference_marked(shown[n], shown[n + 1])
    numbers = list(_numbers(body))
    digits, last = max(map(len, numbers)), 0
    rows: list[Content] = []
    for n, line in enumerate(body):
        is_near = any(each[:1] in _SIGNS for each in given[max(n - context, 0) : n + context + 1])
        if not _HUNK.match(line) and (is_near or line[:1] != " "):
            rows += [Content.styled("⋮".rjust(digits), MUTED)] if rows and n > last + 1 else []
            rows += _rows(f"{numbers[n]:>{digits}} ", shown[n], width)
            last = n
    more = [Content.styled(f"… {counted(len(given) - limit, 'more line')}", MUTED)] if given[limit:] else []
    return Content("\n").join([*rows, *more])


def _numbers(body: list[str]) -> Iterator[str]:
    """A removed line has its old number, and any other its new one."""
    old = new = 1
    for line in body:
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        sign = line[:1]
        yield str(old) if sign == "-" else str(new) if sign in (" ", "+") else ""
        old, new = old + (sign in (" ", "-")), new + (sign in (" ", "+"))


def _rows(gutter: str, line: Content, width: int) -> Iterator[Content]:
    colour = _SIGNS.get(sign := line.plain[:1])
    code, room = line[1:], width - len(gutter) - 1
    if code.cell_length > room:  # It goes on a little deeper than it began.
        indent = min(len(code) - len(code.plain.lstrip(" ")), room // 3)
        first, *rest = wrapped(code[indent:], room - indent - 2)
        parts = [code[:indent] + first, *(part.pad_left(indent + 2) for part in rest)]
    else:
        parts = [code]
    for n, part in enumerate(parts):
        row = Content.styled(" " * (len(gutter) + 1) if n else gutter + sign, colour or MUTED) + part
        yield row.pad_right(max(width - row.cell_length, 0)).stylize_before(f"on {colour} 14%") if colour else row


def _with_difference_marked(old: Content, new: Content) -> list[Content]:
    """For a line that has taken one other's place."""
    start = 1 + shared_start(old.plain[1:], new.plain[1:])
    same_end = shared_start(old.plain[start:][::-1], new.plain[start:][::-1])
    # Not underlined, which would turn a plus into another sign.
    marked = ((line, f"bold on {colour} 25%") for line, colour in ((old, BAD), (new, GOOD)))
    return [line.stylize(style, start, max(len(line) - same_end, start)) for line, style in marked]


def _coloured(line: str, lexer: Any) -> Content:
    """A line at a time, since a hunk may begin inside a string or a comment."""
    if not lexer or len(line) > MAX_COLOURED_CHARACTERS:
        return Content(line)
    spans = [
        Span(start + 1, min(start + 1 + len(text), len(line)), style)
        for start, kind, text in lexer.get_tokens_unprocessed(f"{line[1:]}\n")
        if text.strip() and (style := _style_of(str(kind)))
    ]
    return Content(line, spans)


@lru_cache(maxsize=256)
def _style_of(token: str) -> str:
    return next((style for kind, style in _TOKENS.items() if token.startswith(f"Token.{kind}")), "")


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Any:
    from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped, unused-ignore]

    try:
        return None if suffix in ("", "txt", "md") else get_lexer_by_name(_LANGUAGES.get(suffix, suffix))
    except ValueError:
        return None
