"""The lines of one file that a search shows."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from ..common.encoding import MARKS, SAMPLE_BYTES
from ..common.secret_text import MASK, without_private_keys, without_tokens
from .notebook import is_notebook
from .read import streamed_blocks, whole_file
from .ripgrep import File
from .textfile import MAX_FILE_BYTES, TextFile, not_text, split_lines

if TYPE_CHECKING:
    from .expression import Expression

MAX_SHOWN_CHARACTERS = 300
MAX_TOKEN_CHARACTERS = 2000

_SIGNS_OF_KEYS = ("PRIVATE KEY", "Private-Lines: ", '"kty"')


class Line(NamedTuple):
    number: int
    text: str
    is_match: bool


def blocks_of(file: File, stop: Event) -> Iterable[str]:
    """The text that read_file shows, in blocks of whole lines. Raises ToolError if there is none."""
    if is_notebook(file.real) and (whole := whole_file(Path(file.real))):
        return [whole[1]]
    if file.size > MAX_FILE_BYTES:
        return streamed_blocks(Path(file.real), stop)
    # A command may have put a link or a pipe here since.
    with os.fdopen(os.open(file.real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as stream:
        data = stream.read(SAMPLE_BYTES) or b""
        if b"\0" in data and not _could_be_wide(data):
            raise not_text(Path(file.real))
        data += stream.read(file.size) if file.size > len(data) else b""
    if b"\0" not in data and b"\r" not in data:
        with suppress(UnicodeDecodeError):
            return [data.decode().removeprefix("\ufeff")]
    if decoded := TextFile.decode(data):
        return [decoded.text]
    raise not_text(Path(file.real))


def _could_be_wide(start: bytes) -> bool:
    """Most binary files are told by this, far sooner than by guessing at their encoding."""
    for encoding in MARKS.values():
        with suppress(UnicodeDecodeError):
            if "\0" not in codecs.getincrementaldecoder(encoding)().decode(start[:1024]):
                return True
    return False


def matching_lines(blocks: Iterable[str], expression: "Expression", around: int, stop: Event) -> Iterator[Line]:
    """With `around` lines on either side of each match, and no line twice. Raises TimeoutError."""
    # Indexes count from the start of the block. The lines from `shown` up to `owed` follow a match.
    previous, first, shown, owed = "", 1, 0, 0
    for block in blocks:
        passed = previous.count("\n")
        first, shown, owed = first + passed, shown - passed, owed - passed
        if shown < owed or any(expression.matches(block, stop)):
            before = split_lines(previous)[-around:] if around else []
            text = "".join(f"{line}\n" for line in before) + block
            if any(sign in text for sign in _SIGNS_OF_KEYS):
                text = without_private_keys(text)
            lines, back = split_lines(text), len(before)
            for index, found in expression.matches(text.split("\n", back)[-1], stop):
                for near in (*range(shown, min(owed, index)), *range(max(shown, owed, index - around, -back), index)):
                    yield Line(first + near, _excerpt(lines[back + near]), False)
                yield Line(first + index, _excerpt(found.string, found.start(), found[0]), True)
                shown, owed = index + 1, index + 1 + around
            for near in range(shown, min(owed, len(lines) - back)):
                yield Line(first + near, _excerpt(lines[back + near]), False)
                shown = near + 1
        previous = block


def _excerpt(line: str, position: int = 0, match: str = "") -> str:
    """Tokens are masked first, since a part of one could no longer be told."""
    if len(line) <= MAX_SHOWN_CHARACTERS:
        return line
    around = without_tokens(line[max(position - MAX_TOKEN_CHARACTERS, 0) : position + MAX_TOKEN_CHARACTERS])
    found = around.find(match[:MAX_SHOWN_CHARACTERS])
    start = max((found if found >= 0 else around.find(MASK)) - 80, 0)
    return around[start : start + MAX_SHOWN_CHARACTERS]
