"""Reading a file of any size, a page at a time and in bounded memory."""

import base64
import hashlib
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import Field

from ..common.encoding import SAMPLE_BYTES, encoding_of
from ..common.errors import ToolError
from ..common.images import MAX_IMAGE_BYTES, SIGNATURE_BYTES, media_type_of
from ..common.secret_text import without_private_keys
from ..common.threads import in_thread
from ..contract import Evidence, Image, Read, ToolContext, ToolResult
from ..definition import tool
from .missing import located, showing_names
from .notebook import MAX_NOTEBOOK_BYTES, as_text, cells_of, is_notebook
from .textfile import MAX_FILE_BYTES, TextFile, not_text, size_of_file, split_lines
from .walk import relative_name

MAX_HELD_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 2000
FOOTER_CHARACTERS = 300

_NOTEBOOK_NOTE = "[A notebook. edit_file takes cells as shown, without outputs. `--- new cell: code ---` adds one.]"


def whole_file(path: Path, name: str = "") -> tuple[TextFile, str] | None:
    """The file and the text that it is shown as. None if it is too large to hold."""
    size, is_book = size_of_file(path, name), is_notebook(path.name)
    if size > (limit := MAX_NOTEBOOK_BYTES if is_book else MAX_FILE_BYTES):
        return None
    file = TextFile.read(path, name, limit)
    if is_book and (cells := cells_of(file.text)):
        return file, as_text(cells)
    return (file, file.text) if size <= MAX_FILE_BYTES else None


def streamed_blocks(path: Path, stop: Event, name: str = "") -> Iterator[str]:
    """Blocks of whole lines. The encoding is told from the start. A line is cut at MAX_HELD_CHARACTERS."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    if not (found := encoding_of(sample)):
        raise not_text(path, name)
    mark, encoding = found
    with path.open(encoding=encoding, errors="replace") as text:
        text.read(1 if mark else 0)
        while not stop.is_set() and (block := text.read(MAX_HELD_CHARACTERS)):
            begun = len(block) - block.rfind("\n") - 1
            rest = text.readline(MAX_HELD_CHARACTERS - begun) if begun else ""
            block += rest
            yield block if block.endswith("\n") else f"{block}\n"
            while not block.endswith("\n") and not stop.is_set() and (block := text.readline(MAX_HELD_CHARACTERS)):
                pass


@tool(namespace="code", intents=lambda path: [Read(path)])
async def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0, description="First line, from 1")] = 1,
    limit: Annotated[int, Field(ge=1, description="Number of lines")] = 2000,
) -> ToolResult:
    """Read a file or image."""

    def work(stop: Event) -> ToolResult:
        with showing_names(context):
            real, remark = located(context, path)
            return _image(context, real, remark) or _text(context, real, remark, max(offset, 1), limit, stop)

    return await in_thread(work)


def _image(context: ToolContext, path: Path, remark: str) -> ToolResult | None:
    name, target = context.shown(path), relative_name(path, context.project)
    size = size_of_file(path, name)
    with path.open("rb") as file:
        if not (media_type := media_type_of(start := file.read(SIGNATURE_BYTES))):
            return None
        if size > MAX_IMAGE_BYTES:
            limit = f"the limit for an image is {MAX_IMAGE_BYTES:,}"
            raise ToolError(f"{name} has {size:,} bytes; {limit}. Make a smaller copy, and read that.")
        content = start + file.read(size)
    return ToolResult(
        f"[{name}: {media_type}, {size:,} bytes]\n{remark}".rstrip(),
        data={"path": target, "media_type": media_type},
        evidence=[Evidence(kind="read", target=target, digest=hashlib.sha256(content).hexdigest())],
        images=[Image(media_type=media_type, data=base64.b64encode(content).decode())],
    )


def _text(context: ToolContext, path: Path, remark: str, first: int, limit: int, stop: Event) -> ToolResult:
    name, target, size = context.shown(path), relative_name(path, context.project), path.stat().st_size
    lines: Iterable[str]
    notes, is_raw = [remark], True
    if whole := whole_file(path, name):
        file, text = whole
        lines = every = split_lines(without_private_keys(text))
        total, digest, extent, is_raw = len(every), file.digest, str(len(every)), text is file.text
        notes += [file.doubt and f"[The file {file.doubt}.]", "" if is_raw else _NOTEBOOK_NOTE]
    else:  # Counting its lines, or hashing it, would mean reading all of it for each page.
        lines = (line for block in streamed_blocks(path, stop, name) for line in split_lines(block))
        total, digest, extent = None, "", f"a file of {size:,} bytes"
    waiting = iter(lines)
    passed = sum(1 for _ in islice(waiting, min(first - 1, size)))
    room = context.output_limit - FOOTER_CHARACTERS - len(name) - sum(map(len, notes))
    shown, more, way_out = _page(waiting, name if is_raw else "", first, limit, room)
    if not shown and first > 1:
        raise ToolError(f"The file ends at line {passed}, before offset {first}.")
    last = first + len(shown) - 1
    footers = [*notes, way_out, f"[Lines {first}-{last} of {extent}. Go on with offset={last + 1}.]" if more else ""]
    return ToolResult(
        "\n".join([*(shown or ["[The file is empty.]"]), *filter(None, footers)]),
        data={"path": target, "lines": total},
        evidence=[Evidence(kind="read", target=target, digest=digest)],
    )


def _page(lines: Iterable[str], name: str, first: int, limit: int, room: int) -> tuple[list[str], bool, str]:
    """The lines that fit, whether more follow, and how to see the rest of the first one that was cut.

    `name` is empty if these are not the file's own lines, so that no command would find them.
    """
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
            way_out = f"[For more of a cut line, {wider}grep for a part of it{f', or run: {command}' if name else ''}]"
    return shown, False, way_out
