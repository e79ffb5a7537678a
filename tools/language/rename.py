"""Renaming a symbol in every file: the server works out the edits, and Aries makes them."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..code.diff import diff_stat, unified_diff
from ..code.outcomes import EditRefusedError
from ..code.patch import Patch, patched
from ..code.textfile import TextFile, plain
from ..code.walk import relative_name
from ..common.errors import ToolError
from ..common.files import write_atomically
from ..common.text import counted
from ..contract import Evidence, Preview, Proposal, ToolContext, ToolResult, Write
from ..definition import proposing_tool
from .sources import Edit, Spot, index_in, occurrences, read, texts_of
from .symbols import MAX_OPEN_FILES, Line, Name, Symbol, open_users, with_symbol

if TYPE_CHECKING:
    from .client import Client

MAX_NAMED = 20

NewName = Annotated[str, Field(max_length=200, pattern=r"^#?[\w$]+$")]


@dataclass(frozen=True)
class _Change:
    path: Path
    name: str
    before: TextFile
    after: TextFile
    diff: str

    def refuse_if_changed(self) -> None:
        if self.path.resolve() != self.path or self.path.read_bytes() != self.before.encode():
            raise EditRefusedError("stale", f"{self.name} changed just now, so nothing was renamed. Try again.")

    @property
    def evidence(self) -> Evidence:
        facts = {"unchanged": False, "level": "exact", "edited_from": self.before.digest}
        return Evidence(kind="file", target=self.name, digest=self.after.digest, facts=facts)


@proposing_tool(namespace="code")
async def symbol_rename(context: ToolContext, path: str, symbol: Name, new_name: NewName, line: Line = 0) -> Proposal:
    """Rename a function, class or variable in a file, and wherever the code uses it, by the language server."""

    async def propose(client: "Client", found: Symbol) -> Proposal:
        texts = await open_users(context, client, found)
        # Asked at a use, TypeScript would only import the old name under the new one.
        spot = found.declaration(texts) or found.spot
        edits = await client.rename(spot, new_name)
        if len(edits) > MAX_OPEN_FILES:
            raise ToolError(f"That would change {len(edits):,} files; the limit is {MAX_OPEN_FILES}.")
        # Positions hold only in a text that the server was given: it may decode a file on disk differently.
        if unseen := [each for each in edits if each not in texts and each.suffix in client.place.language.kinds]:
            client.show(texts := texts | await asyncio.to_thread(texts_of, context, unseen))
            edits = await client.rename(spot, new_name)
        return await asyncio.to_thread(_proposal, context, found.name, edits, texts)

    return await with_symbol(context, path, symbol, line, propose)


def _proposal(
    context: ToolContext, old: str, edits: Mapping[Path, Sequence[Edit]], texts: Mapping[Path, str]
) -> Proposal:
    made = (_change(context, path, edits[path], texts.get(path)) for path in sorted(edits))
    if not (changes := {each.path: each for each in made if each.after != each.before}):
        raise ToolError(f"The language server has nothing to rename for {old!r}.")
    now = {**texts, **{path: each.after.text for path, each in changes.items()}}
    left = [context.shown(path) for path, text in now.items() if any(occurrences(old, text))]
    diff = "".join(each.diff for each in changes.values())
    named = [f"{context.shown(path)} ({diff_stat(each.diff)})" for path, each in changes.items()]
    report = f"Renamed {old} in {counted(len(changes), 'file')}: {_some(named)}."
    report += f"\nThe word {old} is still in: {_some(left)}." if left else ""

    def commit() -> ToolResult:
        _write(list(changes.values()))
        evidence = [each.evidence for each in changes.values()]
        return ToolResult(report, data=[each.target for each in evidence], evidence=evidence, diff=diff)

    intents = [Write(str(path)) for path in changes]
    return Proposal(intents, Preview(kind="diff", text=diff), partial(asyncio.to_thread, commit))


def _change(context: ToolContext, path: Path, edits: Sequence[Edit], shown: str | None) -> _Change:
    real = context.resolve(str(path), write=True)
    name, before = relative_name(real, context.project), read(context, real)
    if before.text != shown:
        raise EditRefusedError("stale", f"{name} is not as the language server saw it, so nothing was renamed.")
    lines = before.text.split("\n")
    starts = [0, *accumulate(len(each) + 1 for each in lines)]

    def offset(spot: Spot) -> int:
        return starts[spot.line] + index_in(lines[spot.line], spot.column) if spot.line < len(lines) else starts[-1] - 1

    patches = [Patch(offset(each.start), offset(each.end), plain(each.text)) for each in dict.fromkeys(edits)]
    patches.sort(key=lambda patch: patch[:2])
    if any(one > other for one, other in pairwise(end for patch in patches for end in patch[:2])):
        raise ToolError(f"The language server's edits to {name} overlap, so nothing was renamed.")
    after = patched(before, patches)
    after.encode()  # Refuses what the file cannot hold, before anyone is asked.
    return _Change(real, name, before, after, unified_diff(name, before.text, after.text))


def _write(changes: Sequence[_Change]) -> None:
    """All or none, since half a rename breaks the code."""
    for change in changes:
        change.refuse_if_changed()
    for number, change in enumerate(changes):
        try:
            write_atomically(change.path, change.after.encode(), last_check=change.refuse_if_changed)
        except (OSError, ToolError):
            for written in changes[:number]:
                with suppress(OSError):
                    write_atomically(written.path, written.before.encode())
            raise


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else "")
