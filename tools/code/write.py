"""The tools that change a file."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.files import draft_beside, write_atomically
from ..contract import Evidence, Preview, ToolContext, ToolResult, Write
from ..definition import tool
from .diff import diff_stat, unified_diff
from .faults import new_faults
from .missing import refuse_missing
from .outcomes import EditRefusedError
from .patch import rewritten
from .stray_text import content_without_gutter, edit_without_gutter, refuse_markers, refuse_placeholders
from .textfile import TextFile
from .walk import relative_name, walk

MAX_FILES_SEARCHED = 50_000
MAX_CONTENT_CHARACTERS = 2_000_000

Content = Annotated[str, Field(max_length=MAX_CONTENT_CHARACTERS)]

_GUTTER_NOTE = "The line numbers in your text were left out."
_LEVEL_NOTES = {
    "whitespace": "Whitespace was adapted to the file's.",
    "fuzzy": "The file's comments, quotes or blank lines differ from `search`; those you did not change were kept.",
}


def _relink(context: ToolContext, path: Path, old: os.stat_result) -> str:
    """An atomic write parts `path` from its hard links. Link the project's again, and say what became of them.

    Others keep the old content: they are often a package manager's store.
    """
    joined = []
    for name in islice(walk(context.project, Event()), MAX_FILES_SEARCHED):
        with suppress(OSError, ToolError):
            if os.path.samestat((context.project / name).lstat(), old):
                other = context.resolve(str(context.project / name), write=True)
                _link(path, other)
                joined.append(context.shown(other))
    notes = [f"Its hard links changed with it: {', '.join(joined[:10])}."] if joined else []
    if len(joined) < old.st_nlink - 1:
        notes.append("It was hard-linked to a file elsewhere, which keeps the old content.")
    return " ".join(notes)


def _link(path: Path, other: Path) -> None:
    draft = draft_beside(other)
    try:
        draft.hardlink_to(path)
        draft.replace(other)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class _Change:
    """One file before and after. The preview and the write come from the same computation."""

    context: ToolContext
    path: Path
    before: TextFile
    after: TextFile
    level: str
    notes: list[str]

    @property
    def name(self) -> str:
        return relative_name(self.path, self.context.project)

    def preview(self) -> Preview:
        """Refuses what must not be saved, before anyone is asked."""
        self.after.encode()
        refuse_markers(self.name, self.before.text, self.after.text)
        refuse_placeholders(self.before.text, self.after.text)
        self.context.drafts[self.path] = self.after
        return Preview(kind="diff", text=unified_diff(self.name, self.before.text, self.after.text))

    def apply(self) -> ToolResult:
        diff, creates = self.preview().text, self.level == "create"
        same = not creates and self.before == self.after
        facts: dict[str, object] = {"unchanged": same, "level": self.level}
        if self.level not in ("create", "write"):
            facts["edited_from"] = self.before.digest
        evidence = [Evidence(kind="file", target=self.name, digest=self.after.digest, facts=facts)]
        data, shown = {"path": self.name, "level": self.level}, self.context.shown(self.path)
        if same:
            return ToolResult(f"{shown} already has this content.", data=data, evidence=evidence)
        faults = new_faults(self.name, self.before.text, self.after.text)
        old = None if creates else self.path.stat()
        write_atomically(self.path, self.after.encode(), last_check=self._refuse_if_changed)
        links = _relink(self.context, self.path, old) if old and old.st_nlink > 1 else ""
        summary = f"{'Created' if creates else 'Changed'} {shown} ({diff_stat(diff)})."
        report = [" ".join(filter(None, [summary, *self.notes, links]))]
        report += [f"New syntax error at {fault}" for fault in faults]
        return ToolResult("\n".join(report), data=data, evidence=evidence, diff=diff)

    def _refuse_if_changed(self) -> None:
        expected = None if self.level == "create" else self.before.encode()
        if self.path.is_symlink() or (self.path.read_bytes() if self.path.exists() else None) != expected:
            raise EditRefusedError("stale", f"{self.name} changed just now, so nothing was written. Read it again.")


def _writing(context: ToolContext, path: str, content: str) -> _Change:
    target = context.resolve(path, write=True)
    name, draft, exists = context.shown(target), context.drafts.get(target), target.exists()
    before = draft or (TextFile.read(target) if exists else TextFile())
    bare = content_without_gutter(name, before.text, content)
    after = rewritten(before, bare)
    if exists and not draft and after != before and context.last_seen(target) not in (None, before.digest):
        raise EditRefusedError("stale", f"{name} has changed since you read it. Read it again, and keep those changes.")
    notes = [_GUTTER_NOTE] if bare != content else []
    return _Change(context, target, before, after, "write" if exists or draft else "create", notes)


def _editing(context: ToolContext, path: str, search: str, replace: str, everywhere: bool) -> _Change:
    from .splice import splice

    target = context.resolve(path, write=True)
    if target not in context.drafts:
        refuse_missing(context, target)
    name = context.shown(target)
    before = context.drafts.get(target) or TextFile.read(target, name)
    bare = edit_without_gutter(name, before.text, search, replace)
    spliced = splice(name, before, *bare, everywhere=everywhere, room=context.output_limit)
    notes = [
        f"Replaced {spliced.count:,} matches." if spliced.count > 1 else "",
        _LEVEL_NOTES.get(spliced.level, ""),
        _GUTTER_NOTE if bare != (search, replace) else "",
    ]
    return _Change(context, target, before, spliced.file, spliced.level, notes)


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
