"""Putting changes made to the text that the model sees into the file as it really is."""

import re
from bisect import bisect_left
from typing import NamedTuple

from .diff import stretches
from .outcomes import EditRefusedError
from .textfile import LINE_END, MAX_FILE_BYTES, TextFile, plain


class Patch(NamedTuple):
    """New text for a span of `TextFile.text`."""

    start: int
    end: int
    text: str


def patched(file: TextFile, patches: list[Patch]) -> TextFile:
    """`patches` are in order and do not overlap."""
    if len(file.text) + sum(len(patch.text) - patch.end + patch.start for patch in patches) > MAX_FILE_BYTES:
        raise EditRefusedError("size", f"the file would grow past {MAX_FILE_BYTES:,} characters.")
    if file.is_uniform:
        return file.holding(_joined(file.text, patches).replace("\n", file.line_ending))
    return file.holding(_joined(file.raw, _in_raw(file, patches)))


def rewritten(file: TextFile, content: str) -> TextFile:
    """Whole new content in the file's own form. Content that spells out a `\\r` has chosen its line endings."""
    content = content.removeprefix("\ufeff") if file.mark else content
    if "\r" in content:
        return file.holding(content)
    if file.is_uniform:
        return file.holding(content.replace("\n", file.line_ending))
    return file.holding(_restored(file.raw, content, file.line_ending))


def _joined(text: str, patches: list[Patch]) -> str:
    pieces, done = [], 0
    for start, end, new in patches:
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def _in_raw(file: TextFile, patches: list[Patch]) -> list[Patch]:
    # Where each CRLF is in the text, in which it takes one character.
    doubles = [found.start() - n for n, found in enumerate(re.finditer("\r\n", file.raw))]
    moved = []
    following: re.Match[str] | None = LINE_END.search(file.raw)
    for n, (start, end, new) in enumerate(patches):
        if file.text[end : end + 1] == "\n" and (n + 1 == len(patches) or patches[n + 1].start > end):
            end, new = end + 1, f"{new}\n"  # So that an ending stays with its line when the lines after it go.
        start, end = start + bisect_left(doubles, start), end + bisect_left(doubles, end)
        if following and following.start() < start:
            following = LINE_END.search(file.raw, start)
        old = file.raw[start:end]
        if "\n" in new or "\ufffd" in new:
            new = _restored(old, new, following[0] if following else file.line_ending)
        moved.append(Patch(start, end, new))
    return moved


def _restored(raw: str, text: str, ending: str) -> str:
    """`text`, in which lines that are in `raw` too have their old bytes, and the others a neighbour's ending."""
    old, endings, new = LINE_END.split(raw), LINE_END.findall(raw), text.split("\n")
    seen = plain(raw).split("\n")
    pieces: list[str] = []
    for equal, was, now in stretches(seen, new):
        moved = {} if equal else {seen[n]: n for n in was if seen[n]}
        for offset, position in enumerate(now):
            source = was[offset] if equal else moved.get(new[position])
            like = was[min(offset, len(was) - 1)] if source is None and was else source
            ending = endings[like] if like is not None and like < len(endings) else ending
            pieces += [new[position] if source is None else old[source], ending]
    return "".join(pieces[:-1])
