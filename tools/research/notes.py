"""Research notes: plain Markdown files in Aries's data folder, which the user may edit too."""

import asyncio
import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..code.diff import unified_diff
from ..code.textfile import LINE_END, TextFile, plain
from ..common.encoding import STRAY
from ..common.errors import ToolError
from ..common.files import make_private, write_atomically
from ..common.paging import page_size, select_page
from ..common.text import one_line
from ..contract import Preview, Service, ToolContext, ToolResult
from ..daily.records import record_evidence
from ..definition import tool
from .passages import passages_of, ranked
from .reading import Phrase, Url

MAX_CHARACTERS = 1_000_000
MAX_FOUND = 10

Title = Annotated[str, Field(max_length=200, pattern=r"\S")]

# Notes quote the web, so reading one is like reading the web.
_SOURCE = "research notes"


@dataclass(frozen=True)
class _Note:
    path: Path
    text: str
    changed: float
    fault: str = ""

    @classmethod
    def read(cls, path: Path) -> "_Note":
        file = TextFile.read(path)
        # Line endings that differ from the file's own were typed.
        return cls(path, file.text if file.is_uniform else STRAY.sub("\ufffd", file.raw), path.stat().st_mtime)

    @property
    def title(self) -> str:
        heading = re.search(r"^# +(.+)", plain(self.text[:5000]), re.MULTILINE)
        return one_line(heading[1] if heading else self.path.stem, 200)

    @property
    def summary(self) -> dict[str, str]:
        changed = date.fromtimestamp(self.changed).isoformat()
        return {"name": self.path.stem, "title": self.title, "changed": changed, "path": str(self.path)}


def _all(context: ToolContext) -> list[_Note]:
    """Newest first."""
    notes = []
    for path in (context.data_folder / "notes").glob("*.[mM][dD]"):
        try:
            notes.append(_Note.read(path))
        except (OSError, ToolError) as error:
            notes.append(_Note(path, "", 0, f"cannot be read: {getattr(error, 'strerror', error)}"))
    return sorted(notes, key=lambda note: (-note.changed, note.path))


def _saving(context: ToolContext, title: str, text: str, sources: tuple[str, ...]) -> tuple[Path, TextFile, TextFile]:
    """A note that has this title already is added to, so nothing is ever lost."""
    title, notes = one_line(title, 200), _all(context)
    body = "\n\n".join(
        filter(None, [text.strip("\r\n"), "\n".join(f"- Source: {one_line(url, 8000)}" for url in sources)])
    )
    if same := next((note for note in notes if not note.fault and note.title.casefold() == title.casefold()), None):
        before = TextFile.read(same.path)
        added = "" if f"\n{plain(body)}\n" in f"{before.text}\n" else f"\n{body}\n"
        added = added if before.line_ending == "\n" else LINE_END.sub(before.line_ending, added)
        ending = "" if before.text.endswith("\n") or not added else before.line_ending
        return same.path, before, before.holding(before.raw + ending + added)
    stem = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", title).lower()))[:50].strip("-") or "note"
    taken = {note.path.stem.lower() for note in notes}
    name = next(each for n in range(1, len(taken) + 2) if (each := f"{stem}-{n}" if n > 1 else stem) not in taken)
    return context.data_folder / "notes" / f"{name}.md", TextFile(), TextFile().holding(f"# {title}\n\n{body}\n")


def _preview(context: ToolContext, title: str, text: str, sources: tuple[str, ...]) -> Preview:
    path, before, after = _saving(context, title, text, sources)
    return Preview(kind="diff", text=unified_diff(f"notes/{path.name}", before.text, after.text))


@tool(namespace="research", intents=lambda: [Service("notes_save", "saves a research note")], preview=_preview)
async def notes_save(
    context: ToolContext,
    title: Title,
    text: Annotated[str, Field(max_length=MAX_CHARACTERS, pattern=r"\S")],
    sources: Annotated[tuple[Url, ...], Field(max_length=200)] = (),
) -> ToolResult:
    """Save a research note in Markdown, or add to the note that has this title."""

    def save() -> ToolResult:
        path, before, after = _saving(context, title, text, sources)
        make_private(path.parent)
        write_atomically(path.resolve(), after.encode(), new_mode=0o600)
        saved = _Note.read(path)
        evidence = record_evidence("changed" if before.text else "created", "note", f"note {path.stem}", saved.title)
        return ToolResult(
            f"{'Added to' if before.text else 'Saved'} the note {path.stem}.",
            data=saved.summary,
            evidence=[evidence.model_copy(update={"digest": after.digest})],
        )

    return await asyncio.to_thread(save)


@tool(namespace="research", intents=lambda: ())
async def notes_search(context: ToolContext, query: Phrase) -> ToolResult:
    """Search the saved research notes by keyword."""

    def search() -> list[dict[str, str]]:
        notes, found = _all(context), []
        best = [notes[index] for _, index in ranked(query, [f"{note.title} {note.text}" for note in notes])]
        literal = [note for note in notes if query.strip().casefold() in note.text.casefold()]
        for note in list(dict.fromkeys([*best, *literal]))[:MAX_FOUND]:
            passages = [each for each in passages_of(plain(note.text)) if each != note.title] or [""]
            found.append(note.summary | {"passage": passages[next((n for _, n in ranked(query, passages)), 0)]})
        return found

    if not (found := await asyncio.to_thread(search)):
        return ToolResult("No research note matches.", data=[])
    lines = (f"{each['name']}: {each['title']}\n  {each['passage']}" for each in found)
    return ToolResult("\n".join(lines), data=found, source=_SOURCE)


@tool(namespace="research", intents=lambda: ())
async def notes_list(context: ToolContext, limit: Annotated[int, Field(ge=1, le=10_000)] = 50) -> ToolResult:
    """List the saved research notes, newest first."""
    if not (notes := await asyncio.to_thread(_all, context)):
        return ToolResult("There are no research notes yet.", data=[])
    lines = [f"{note.path.stem}: {note.fault or note.title}" for note in notes[:limit]]
    more = f"The newest {limit} of {len(notes):,}." if notes[limit:] else ""
    return ToolResult("\n".join(lines), data=[note.summary for note in notes[:limit]], source=_SOURCE, note=more)


@tool(namespace="research", intents=lambda: ())
async def notes_read(context: ToolContext, name: Title, page: Annotated[int, Field(ge=1)] = 1) -> ToolResult:
    """Read a saved research note, by its name or title."""
    wanted = name.strip().casefold()
    notes = await asyncio.to_thread(_all, context)
    named = (note for note in notes if wanted in (note.path.stem.casefold(), note.path.name.casefold()))
    if not (note := next(named, None) or next((each for each in notes if each.title.casefold() == wanted), None)):
        raise ToolError(f"There is no note called {one_line(name)!r}. notes_list has their names.")
    if note.fault:
        raise ToolError(f"The note {note.path.stem} {note.fault}")
    text, pages = select_page(note.text, page_size(context), page)
    more = f"Page {page} of {pages}." if pages > 1 else ""
    return ToolResult(plain(text), data=note.summary | {"text": text}, source=_SOURCE, note=more)
