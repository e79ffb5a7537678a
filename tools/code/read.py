import asyncio
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..contract import Evidence, Read, ToolContext, ToolError, ToolResult
from ..definition import tool
from .textfile import TextFile, split_lines
from .walk import relative_name

MAX_LINE_CHARACTERS = 2000


@tool(namespace="code", intents=lambda path: [Read(path)])
async def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0, description="First line, from 1")] = 1,
    limit: Annotated[int, Field(ge=1, description="Number of lines")] = 2000,
) -> ToolResult:
    """Read a text file."""
    return await asyncio.to_thread(_read, context, context.resolve(path), max(offset, 1), limit)


def _read(context: ToolContext, path: Path, first: int, limit: int) -> ToolResult:
    file = TextFile.read(path)
    lines = split_lines(file.text)
    if first > max(len(lines), 1):
        raise ToolError(f"The file ends at line {len(lines)}, before offset {first}.")
    shown: list[str] = []
    room = context.output_limit - 100
    for line in lines[first - 1 : first - 1 + limit]:
        if len(line) > MAX_LINE_CHARACTERS:
            line = f"{line[:MAX_LINE_CHARACTERS]} [... line cut; it has {len(line):,} characters]"
        room -= len(line) + 1
        if room < 0 and shown:
            break
        shown.append(line)
    last = first + len(shown) - 1
    if last < len(lines):
        shown.append(f"[Lines {first}-{last} of {len(lines)}. Go on with offset={last + 1}.]")
    name = relative_name(path, context.project)
    return ToolResult(
        "\n".join(shown) if lines else "[The file is empty.]",
        data={"path": name, "lines": len(lines)},
        evidence=[Evidence(kind="read", target=name, digest=file.digest)],
    )
