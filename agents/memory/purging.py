"""Erasing a memory from its file, its revisions, the index, and the episodes and dreams that quote it. It blocks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.text import one_line
from ..errors import UsageError
from ..store.erasing import shrink
from . import journal
from .folder import DREAMS, MemoryFolder
from .index import MemoryChange, MemoryIndex
from .model import BrokenFileError, Memory, episode_id

ERASED = "[erased]"
SHORTEST_QUOTATION = 12


@dataclass(frozen=True)
class Purged:
    id: str
    # Every wording that it has had, and the user's words behind it.
    texts: tuple[str, ...]
    # The sessions that it came from or was recalled in.
    sessions: frozenset[str]
    # Other memories' files with the same words, which are the user's to decide on.
    elsewhere: tuple[str, ...]


def purge(index: MemoryIndex, prefix: str) -> Purged:
    """It finds a memory that has been forgotten already, too."""
    with index.changing("purge") as change:
        versions = _versions(change, prefix)
        name, paths = versions[0].id, {each.path for each in versions}
        wordings = {text for each in versions for text in (each.text, each.said) if text}
        texts = tuple(sorted(wordings, key=len, reverse=True))
        events = {event for each in versions for event in each.events}
        sessions = {session for (session,) in change.rows("SELECT session FROM recalls WHERE memory = ?", name)}
        change.rows("DELETE FROM recalls WHERE memory = ?", name)
        for path in (each for each in paths if not journal.is_journal(each)):
            erase_file(change, path)
        eraser = _Eraser(texts, {name, *map(episode_id, events)}, [each.path.rpartition("/")[2] for each in versions])
        # A word or two turn up in other episodes by chance, so those are only named.
        eraser.rewrites = versions[0].kind != "episode" and min(map(len, texts)) >= SHORTEST_QUOTATION
        elsewhere = _erase_quotations(change, eraser)
        sweep(change)
    with index.folder.locked():
        shrink(index.database)
    return Purged(name, texts, frozenset(sessions | {event.partition(":")[0] for event in events}), tuple(elsewhere))


def quotations_of(texts: Sequence[str]) -> re.Pattern[str]:
    """It finds each text, and each longer line of one."""
    lines = [line for text in texts for line in (text, *text.split("\n")) if line == text or len(line) > 20]
    phrases = (r"\s+".join(map(re.escape, line.rstrip(".!").split() or [line])) for line in lines)
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)", re.IGNORECASE)


def sweep(change: MemoryChange) -> None:
    """The search index keeps the terms of a deleted row until it is rebuilt."""
    change.rows("DELETE FROM vectors WHERE wording NOT IN (SELECT wording FROM memories)")
    change.rows("INSERT INTO words (words) VALUES ('rebuild')")


class _Eraser:
    rewrites = True

    def __init__(self, texts: tuple[str, ...], episodes: set[str], file_names: list[str]) -> None:
        self._episodes, self.pattern = (
            episodes,
            quotations_of([*texts, *(each for each in file_names if len(each) > 20)]),
        )

    def from_journal(self, path: str, content: str) -> str:
        if not self.pattern.search(content) and not any(name in content for name in self._episodes):
            return content
        kept = (each for each in journal.parse(path, content) if each.id not in self._episodes)
        return journal.render(
            each.changed(text=self.pattern.sub(ERASED, each.text)) if self.rewrites else each for each in kept
        )


def _versions(change: MemoryChange, prefix: str) -> list[Memory]:
    prefix, found = one_line(prefix).lower(), []
    present = {
        path for (path,) in change.rows("SELECT path FROM memories WHERE substr(id, 1, ?) = ?", len(prefix), prefix)
    }
    query = "SELECT path, content FROM revisions WHERE scope IN (?, ?) AND content IS NOT NULL ORDER BY number DESC"
    for path, content in change.connection.exec_driver_sql(query, change.folder.scopes) if prefix else ():
        if prefix in content or path in present or not journal.is_journal(path):
            # A copy of a file has its header's id in the text, and another in the index.
            indexed = [] if journal.is_journal(path) else change.rows("SELECT id FROM memories WHERE path = ?", path)
            parsed = (
                each.changed(id=indexed[0][0]) if indexed else each for each in change.folder.parse(path, content)
            )
            found += [each for each in parsed if each.id.startswith(prefix)]
    if len(names := sorted({each.id for each in found})) > 1:
        raise UsageError(f"{prefix!r} could be {' or '.join(names[:5])}. Give more of the id.")
    if not found:
        raise UsageError(f"There is no memory {prefix[:80]!r}, now or in the past. `aries memory list` lists them.")
    return found


def erase_file(change: MemoryChange, path: str) -> None:
    if (change.folder.root / path).is_symlink() and change.folder.stamp(path):
        change.folder.write(path, f"{ERASED}\n")
    change.folder.write(path, None)
    change.take_in(path, change.time)
    change.rows("DELETE FROM revisions WHERE path = ?", path)


def _erase_quotations(change: MemoryChange, eraser: _Eraser) -> list[str]:
    """In every project, since a global memory may be quoted in any. Returns the files that still have the words."""
    folder, elsewhere = change.folder, []
    for (number,) in change.rows("SELECT number FROM revisions WHERE content IS NOT NULL"):
        ((path, content),) = change.rows("SELECT path, content FROM revisions WHERE number = ?", number)
        if journal.is_journal(path) and (cleaned := eraser.from_journal(path, content)) != content:
            change.rows("UPDATE revisions SET content = ? WHERE number = ?", cleaned or None, number)
    for path, content in files_in(folder):
        cleaned = content
        if f"/{DREAMS}/" in path:
            cleaned = eraser.pattern.sub(ERASED, content)
        elif journal.is_journal(path) and path.lower().endswith(".md"):
            with suppress(BrokenFileError):
                cleaned = eraser.from_journal(path, content)
        if cleaned != content:
            folder.write(path, cleaned or None)
        if cleaned != content and journal.is_journal(path):
            change.take_in(path, change.time)
        elif eraser.pattern.search(cleaned):
            elsewhere.append(path)
    return elsewhere


def files_in(folder: MemoryFolder) -> Iterator[tuple[str, str]]:
    for file in sorted(
        each for each in folder.root.rglob("*") if each.is_file() and not each.name.startswith("index.db")
    ):
        with suppress(OSError, ToolError):
            yield str(file.relative_to(folder.root)), TextFile.read(file).text
