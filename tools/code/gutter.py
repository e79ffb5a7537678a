"""Taking off the `7 | ` that a model copies from an excerpt, while leaving data of that shape alone."""

import re

from .outcomes import EditRefusedError
from .roles import language_of
from .textfile import plain, split_lines

_GUTTER = re.compile(r"^ *(\d{1,9}) \|(?: |(?=\r?$))", re.MULTILINE)
_TABLES = (".csv", ".tsv", ".psv", ".dat")


def from_edit(name: str, text: str, search: str, replacement: str) -> tuple[str, str]:
    if not _GUTTER.search(f"{search}\n{replacement}") or _could_be_data(name, text) or _is_quoted(text, search):
        return search, replacement
    if _numbered_lines(search):
        if _GUTTER.search(replacement) and not _numbered_lines(replacement):
            raise EditRefusedError("gutter", "they are not part of the file. Send `search` and `replace` without them.")
        return _GUTTER.sub("", search), _GUTTER.sub("", replacement)
    return search, _GUTTER.sub("", replacement) if _numbered_lines(replacement) > 1 else replacement


def from_content(name: str, text: str, content: str) -> str:
    if _numbered_lines(content) < 2 or _could_be_data(name, text):
        return content
    bare = _GUTTER.sub("", content)
    copied = any(line.strip() for line in set(split_lines(plain(bare))) & set(split_lines(text)))
    return bare if copied or language_of(name) else content


def _is_quoted(text: str, search: str) -> bool:
    """`1 | 2` may be an expression in the middle of a line."""
    return bool(_GUTTER.match(search)) and plain(search) in text


def _could_be_data(name: str, text: str) -> bool:
    if language_of(name):
        return bool(_GUTTER.search(text))
    return name.lower().endswith(_TABLES) or " | " in text or bool(_GUTTER.search(text))


def _numbered_lines(text: str) -> int:
    """How many lines there are, if all are numbered and each follows the last; else 0."""
    found = [_GUTTER.match(line) for line in split_lines(plain(text).strip("\n"))]
    offsets = {int(each[1]) - n if each else None for n, each in enumerate(found)}
    return len(found) if len(offsets) == 1 and None not in offsets else 0
