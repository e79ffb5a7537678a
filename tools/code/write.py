import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..contract import Evidence, Preview, ToolContext, ToolResult, Write
from ..definition import tool
from .diff import diff_stat, unified_diff
from .splice import rewrite, splice
from .textfile import TextFile, write_atomically
from .walk import relative_name

MAX_CONTENT_CHARACTERS = 2_000_000

Content = Annotated[str, Field(max_length=MAX_CONTENT_CHARACTERS)]


@dataclass(frozen=True)
class _Change:
    """One file before and after. The preview and the write come from the same computation."""

    path: Path
    name: str
    before: TextFile
    after: TextFile

    def preview(self) -> Preview:
        self.after.encode()  # Refuse what cannot be saved before anyone is asked.
        return Preview(kind="diff", text=unified_diff(self.name, self.before.text, self.after.text))

    def apply(self) -> ToolResult:
        diff = self.preview().text
        verb = "Changed" if self.path.exists() else "Created"
        same = verb == "Changed" and self.before == self.after
        written = Evidence(kind="file", target=self.name, digest=self.after.digest, facts={"unchanged": same})
        if same:
            return ToolResult(f"{self.name} already has this content.", data={"path": self.name}, evidence=[written])
        write_atomically(self.path, self.after.encode())
        return ToolResult(
            f"{verb} {self.name} ({diff_stat(diff)}).", data={"path": self.name}, evidence=[written], diff=diff
        )


def _writing(context: ToolContext, path: str, content: str) -> _Change:
    target = context.resolve(path, write=True)
    before = TextFile.read(target) if target.exists() else TextFile()
    return _Change(target, relative_name(target, context.project), before, rewrite(before, content))


def _editing(context: ToolContext, path: str, search: str, replace: str, everywhere: bool) -> _Change:
    target = context.resolve(path, write=True)
    before = TextFile.read(target)
    after = splice(before, search, replace, everywhere=everywhere)
    return _Change(target, relative_name(target, context.project), before, after)


@tool(
    namespace="code",
    intents=lambda path: [Write(path)],
    preview=lambda context, path, content: _writing(context, path, content).preview(),
)
async def write_file(context: ToolContext, path: str, content: Content) -> ToolResult:
    """Create a file, or replace all of it."""
    return await asyncio.to_thread(lambda: _writing(context, path, content).apply())


@tool(
    namespace="code",
    intents=lambda path: [Write(path)],
    preview=lambda context, path, search, replace, all: _editing(context, path, search, replace, all).preview(),
)
async def edit_file(
    context: ToolContext, path: str, search: Content, replace: Content, all: bool = False
) -> ToolResult:
    """Replace exact text in a file. `search` must match once, unless `all` is set."""
    return await asyncio.to_thread(lambda: _editing(context, path, search, replace, all).apply())
