"""The first level of the cascade: the very text, though perhaps with less indentation before it."""

import re
from collections.abc import Iterator
from functools import cache

from .indentation import Style, Translation, is_relative
from .lexer import Dialect, indent_of, scan
from .patch import Patch

# How far to look around a match. Anything further is on a minified line.
REACH = 200


def occurrences(text: str, search: str, *, overlapping: bool = False) -> Iterator[int]:
    start = text.find(search)
    while start >= 0:
        yield start
        start = text.find(search, start + (1 if overlapping else len(search)))


def is_covered(text: str, start: int, search: str, replacement: str) -> bool:
    """Whether this match is only what is left in sight of an earlier edit that added to it."""
    begin = max(start + len(search) - len(replacement), 0)
    return text.find(replacement, begin, start + len(replacement)) >= 0


def splits_a_word(text: str, start: int, search: str) -> bool:
    """Whether `rate = 5` was found in `rate = 50` or `max_rate = 5`, which are other values."""
    end = start + len(search)
    if not re.search(r"[\s=:(]", search.strip()):
        return False
    before, after = text[max(start - REACH, 0) : start].rpartition("\n")[2], text[end : end + REACH].partition("\n")[0]
    if search[-1].isdigit() and re.match(r"\.?\d", after):
        return True
    cut_before = re.match(r"(?a)\w", search) and re.fullmatch(r"(?a)\s*\w+", before)
    cut_after = re.match(r"(?a)\w", search[-1]) and re.fullmatch(r"(?a)\w+\s*", after)
    return bool(cut_before or (cut_after and not before.strip()))


def patches(text: str, starts: list[int], search: str, replacement: str, dialect: Dialect) -> list[Patch]:
    deletes_lines = not replacement and search.endswith("\n") and bool(search.strip())
    if not deletes_lines and "\n" not in replacement.rstrip():
        return [Patch(start, start + len(search), replacement) for start in starts]
    style = Style.of(text)
    indented = cache(lambda missing: _indented(search, replacement, missing, style, dialect))
    found = []
    for start in starts:
        _, newline, before = text[max(start - REACH, 0) : start].rpartition("\n")
        missing = before if (newline or start <= REACH) and not before.strip(" \t") else ""
        # Left behind, the indentation of a deleted line would be added to that of the next.
        begin = start - len(missing) if deletes_lines else start
        found.append(Patch(begin, start + len(search), "" if deletes_lines else indented(missing)))
    return found


def _indented(search: str, replacement: str, missing: str, style: Style, dialect: Dialect) -> str:
    """The replacement for a match that has the indentation `missing` before it."""
    lines, own = scan(replacement.split("\n"), dialect), indent_of(search)
    # A second line that matched shows that the model knows the real indentation.
    one_line = bool(search.strip()) and "\n" not in search.rstrip() and not search.startswith("\n")
    if missing and one_line and (own or (not lines[0].indent and is_relative(lines, missing))):
        translation = Translation.of({own: missing + own}, lines, style)
    elif style.only_tabs and not re.search(r"(?m)^\t", f"{search}\n{replacement}") and "\n  " in replacement:
        translation = Translation.of({"": ""}, lines, style)
        if missing and not _is_deeper(replacement):
            level = next(line.indent for line in lines[1:] if line.text.strip())
            translation = Translation.of({"": "", level: missing} if level else {"": ""}, lines, style)
    else:
        return replacement
    # The last piece may be the indentation of whatever follows the match.
    rest = [translation.line(line) for line in lines[1:-1]]
    last = translation.line(lines[-1]) if lines[-1].text.strip() else lines[-1].text
    return "\n".join([lines[0].text, *rest, last])


def _is_deeper(replacement: str) -> bool:
    return replacement.partition("\n")[0].rstrip().endswith((":", "{", "(", "["))
