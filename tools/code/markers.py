"""Refusing the markers of an edit format, which are about the text and no part of it."""

import re

from .dialects import dialect_of
from .lexer import scan
from .outcomes import EditRefusedError
from .roles import is_prose, language_of
from .textfile import split_lines

_DIVIDER = "======="
_MARKER = re.compile(
    r"^[ \t]*(?:[<>+-]{3,9} ?(?:SEARCH|REPLACE|ORIGINAL|UPDATED)>?|<{7}(?: .*)?|>{7}(?: .*)?|={7}"
    r"|\*\*\* (?:Begin Patch|End Patch|Update File: .*))[ \t]*$",
    re.MULTILINE,
)
_TITLE = re.compile(r"[^=;{}]*\w[^=;{}]*")


def refuse_markers(name: str, before: str, after: str) -> None:
    """Markers that were there already, as in a merge conflict, may stay."""
    if len(_MARKER.findall(after)) <= len(_MARKER.findall(before)):
        return
    if len(leaked := _leaked(name, after)) > len(_leaked(name, before)):
        raise EditRefusedError(
            "markers", f"the new text has the line {leaked[-1][:60]!r}. Send only what the file is to contain."
        )


def _leaked(name: str, text: str) -> list[str]:
    lines = split_lines(text)
    found, fenced, prose = [], False, is_prose(name)
    for n, line in enumerate(scan(lines, dialect_of(name))):
        fenced ^= prose and line.text.lstrip().startswith(("```", "~~~"))
        is_example = fenced or line.in_string or line.in_docstring or line.in_block or (prose and line.indent)
        if _MARKER.match(line.text) and not is_example and not _adorns_a_title(name, lines, n):
            found.append(line.text.strip())
    return found


def _adorns_a_title(name: str, lines: list[str], n: int) -> bool:
    def at(offset: int) -> str:
        return lines[n + offset].strip() if 0 <= n + offset < len(lines) else ""

    if at(0) != _DIVIDER or language_of(name):
        return False
    if not at(-1):
        return is_prose(name) and not at(1) if at(2) != _DIVIDER else bool(_TITLE.fullmatch(at(1)))
    stands_apart = not at(-2) or (at(-2) == _DIVIDER and not at(-3))
    looks_meant = is_prose(name) or not at(1) or len(at(-1)) == len(_DIVIDER)
    return bool(_TITLE.fullmatch(at(-1))) and stands_apart and looks_meant
