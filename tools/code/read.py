"""Reading a file of any size, a page at a time and in bounded memory."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import Field

from ..common.encoding import SAMPLE_BYTES, encoding_of
from ..common.errors import ToolError
from ..common.secret_text import without_private_keys
from ..common.threads import in_thread
from ..contract import Evidence, Read, ToolContext, ToolResult
from ..definition import tool
from .textfile import MAX_FILE_BYTES, TextFile, not_text, size_of_file, split_lines
from .walk import relative_name

MAX_HELD_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 2000
FOOTER_CHARACTERS = 300


def lines_of(path: Path, stop: Event) -> Iterable[str]:
    if size_of_file(path) <= MAX_FILE_BYTES:
        text = TextFile.read(path).text
        return split_lines(without_private_keys(text) if "PRIVATE KEY" in text else text)
    return streamed_lines(path, stop)


def streamed_lines(path: Path, stop: Event) -> Iterator[str]:
    """The encoding is told from the start of the file. A line is cut at MAX_HELD_CHARACTERS."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    if not (found := encoding_of(sample)):
        raise not_text(path)
    return _stream(path, *found, stop)


def _stream(path: Path, mark: bytes, encoding: str, stop: Event) -> Iterator[str]:
    with path.open(encoding=encoding, errors="replace") as file:
        file.read(1 if mark else 0)
        while not stop.is_set() and (line := file.readline(MAX_HELD_CHARACTERS)):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n") and not stop.is_set():
                line = file.readline(MAX_HELD_CHARACTERS)


@tool(namespace="code", intents=lambda path: [Read(path)])
async def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0, description="First line, from 1")] = 1,
    limit: Annotated[int, Field(ge=1, description="Number of lines")] = 2000,
) -> ToolResult:
    """Read a text file."""
    return await in_thread(lambda stop: _read(context, context.resolve(path), max(offset, 1), limit, stop))


def _read(context: ToolContext, path: Path, first: int, limit: int, stop: Event) -> ToolResult:
    name = relative_name(path, context.project)
    lines: Iterable[str]
    if (size := size_of_file(path)) <= MAX_FILE_BYTES:
        file = TextFile.read(path)
        lines = whole = split_lines(without_private_keys(file.text))
        total, digest, extent = len(whole), file.digest, str(len(whole))
        doubt = file.doubt and f"[The file {file.doubt}.]"
    else:  # Counting its lines, or hashing it, would mean reading all of it for each page.
        lines, total, digest, extent = streamed_lines(path, stop), None, "", f"a file of {size:,} bytes"
        doubt = ""
    waiting = iter(lines)
    passed = sum(1 for _ in islice(waiting, min(first - 1, size)))
    room = context.output_limit - FOOTER_CHARACTERS - len(name) - len(doubt)
    shown, more, way_out = _page(waiting, name, first, limit, room)
    if not shown and first > 1:
        raise ToolError(f"The file ends at line {passed}, before offset {first}.")
    last = first + len(shown) - 1
    footers = [doubt, way_out, f"[Lines {first}-{last} of {extent}. Go on with offset={last + 1}.]" if more else ""]
    return ToolResult(
        "\n".join([*shown, *filter(None, footers)]) if shown else "[The file is empty.]",
        data={"path": name, "lines": total},
        evidence=[Evidence(kind="read", target=name, digest=digest)],
    )


def _page(lines: Iterable[str], name: str, first: int, limit: int, room: int) -> tuple[list[str], bool, str]:
    """The lines that fit, whether more follow, and how to see the rest of the first one that was cut."""
    width = max(room if limit == 1 else min(room, MAX_LINE_CHARACTERS), 80)
    shown: list[str] = []
    way_out = ""
    for number, line in enumerate(lines, first):
        length = f"{len(line):,}{' or more' if len(line) == MAX_HELD_CHARACTERS else ''}"
        text = f"{line[:width]} [... line cut; it has {length} characters]" if len(line) > width else line
        room -= len(text) + 1
        if len(shown) == limit or (room < 0 and shown):
            return shown, True, way_out
        shown.append(text)
        if len(line) > width and not way_out:
            wider = f"read with offset={number} limit=1, " if limit > 1 else ""
            command = f"sed -n {number}p {shlex.quote(name)} | cut -c {width + 1}-{2 * width}"
            way_out = f"[For more of a cut line, {wider}grep for a part of it, or run: {command}]"
    return shown, False, way_out
