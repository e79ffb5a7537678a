"""One project's view of memory, and all that a user can do to it. Everything here blocks."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlmodel import col

from ...tools.code.textfile import plain
from ...tools.common.text import strip_controls
from ..config import Config
from ..errors import UsageError
from . import importing, journal, learning, revisions
from .days import with_dates
from .embeddings import Embeddings
from .folder import MemoryFolder, scope_of
from .index import LONG_TERM, MemoryIndex, MemoryReader, MemoryRow
from .markdown import is_skill, render
from .model import GLOBAL, MAX_TEXT_CHARACTERS, Memory, MemoryHit, RecallRecord, new_id
from .search import MAX_QUERY_CHARACTERS, MemoryQuery, note_run, search, tracks
from .statements import MAX_STATEMENT_CHARACTERS, tells
from .times import read_time

_HELD_BACK = col(MemoryRow.private).is_(True), col(MemoryRow.status) == "active"


class MemoryStore:
    def __init__(self, config: Config) -> None:
        self.config, self.folder = config, MemoryFolder(config)
        self.index = MemoryIndex(self.folder)
        wanted = config.settings.memory.embeddings
        self._embeddings = Embeddings(self.index, config.home.models_folder) if wanted else None
        self.zone = ZoneInfo(config.settings.timezone) if config.settings.timezone else None

    def close(self) -> None:
        self.index.close()

    def file_of(self, memory: Memory) -> Path:
        return self.folder.root / memory.path

    def add(self, text: str, *, everywhere: bool = False, **fields: object) -> learning.Learnt:
        text = strip_controls(plain(text)).strip()
        if not text or len(text) > MAX_TEXT_CHARACTERS:
            raise UsageError(f"A memory needs 1 to {MAX_TEXT_CHARACTERS:,} characters of text.")
        if self.folder.screen.refuses(text):
            raise UsageError(
                "That seems to hold a secret or a card number, so nothing was stored. Say where it is kept instead."
            )
        now, is_rule = time.time(), bool(fields.get("pinned"))
        dated = with_dates(text, now, self.zone, is_rule=is_rule) if len(text) <= MAX_STATEMENT_CHARACTERS else text
        memory = Memory(id=new_id(), text=dated, said=text if dated != text else "", time=now, importance=0.7)
        with self.index.changing("add") as change:
            return learning.learn(change, memory.changed(**fields), GLOBAL if everywhere else self.folder.project)

    def find(self, prefix: str) -> Memory:
        with self.index.reading() as view:
            return _find(view, prefix)

    def find_with_track(self, prefix: str) -> tuple[Memory, RecallRecord]:
        with self.index.reading() as view:
            return (memory := _find(view, prefix)), tracks(view, [memory])[memory.id]

    def listing(self, limit: int | None = None, *, everything: bool = False) -> list[Memory]:
        """Without `everything`: what is in force, less the episodes that Aries wrote of its own runs."""
        imported = col(MemoryRow.path).contains(f"/episodes/{importing.IMPORTED}/")
        conditions = () if everything else (col(MemoryRow.status) == "active", LONG_TERM | imported)
        with self.index.reading() as view:
            return view.memories(*conditions, limit=limit)

    def waiting(self) -> list[Memory]:
        with self.index.reading() as view:
            return [each for each in view.memories(LONG_TERM) if each.waits]

    def held_back(self, limit: int | None = None) -> list[Memory]:
        """What no cloud model is given, episodes included."""
        with self.index.reading() as view:
            return view.memories(*_HELD_BACK, limit=limit)

    def share_all(self) -> list[Memory]:
        """Let cloud models have what has come from conversations so far. What the user added as private stays so."""
        with self.index.changing("share") as change:
            shared = [
                each for each in change.memories(*_HELD_BACK) if each.origin or (each.kind == "episode" and each.events)
            ]
            for memory in (each for each in shared if not journal.is_journal(each.path)):
                change.save(memory.changed(private=False))
            names = {each.id for each in shared}
            for path in {each.path for each in shared if journal.is_journal(each.path)}:
                episodes = journal.parse(path, change.latest(path)[1] or "")
                change.write(path, journal.render(e.changed(private=False) if e.id in names else e for e in episodes))
            return shared

    def problems(self) -> list[str]:
        with self.index.reading() as view:
            skipped = [f"Skipped {self.folder.root / path}: {why}." for path, why in view.problems().items()]
        return [self._embeddings.problem, *skipped] if self._embeddings and self._embeddings.problem else skipped

    def search(self, query: str, limit: int, *, private: bool = True) -> list[MemoryHit]:
        (hits,) = self.search_each([query], limit, private=private)
        return hits

    def search_each(self, queries: Sequence[str], limit: int, *, private: bool = True) -> Iterator[list[MemoryHit]]:
        if any(len(query) > MAX_QUERY_CHARACTERS for query in queries):
            raise UsageError(f"A query is longer than the limit of {MAX_QUERY_CHARACTERS:,} characters.")
        now, likeness = datetime.now(self.zone), self._embeddings.likeness if self._embeddings else None
        if self._embeddings:
            self._embeddings.catch_up()
        with self.index.reading() as view:
            withheld = [] if private else view.memories(LONG_TERM, col(MemoryRow.private).is_(True))
            for query in queries:
                hits = search(view, MemoryQuery(query, now, private, likeness), limit)
                yield [hit for hit in hits if not any(tells(hit.memory.text, each.text) for each in withheld)]

    def forget(self, prefix: str) -> Memory:
        with self.index.changing("forget") as change:
            change.remove(memory := _find(change, prefix))
            # Or it would come back as an episode of the session in which it was said.
            sessions = [f"session {each}" for each in memory.sessions if memory.kind != "episode"]
            for episode in change.memories(col(MemoryRow.source).in_(sessions)):
                if tells(episode.text, memory.said or memory.text):
                    change.remove(episode)
            return memory

    def mark(self, prefix: str, **fields: bool) -> Memory:
        """Pin it or make it private, or the reverse."""
        with self.index.changing("mark") as change:
            memory = _find(change, prefix)
            if fields.get("pinned"):
                if memory.status != "active":
                    raise UsageError(f"Memory {memory.id} is {memory.status}, so it cannot be pinned.")
                learning.check_pin(change, memory)
            old, memory = memory, memory.changed(**fields, pin_proposed=memory.pin_proposed and "pinned" not in fields)
            if fields.get("private") and memory.kind != "episode" and not is_skill(memory.path):
                memory = memory.changed(path=self.folder.place_for(memory, scope_of(memory.path)))
            if memory.path != old.path:  # Its words are in the old name.
                self.folder.write(memory.path, render(memory))
                change.remove(old)
                change.take_in(memory.path, change.time)
            else:
                change.save(memory)
            return memory

    def accept(self, prefix: str) -> learning.Learnt:
        with self.index.changing("accept") as change:
            return learning.accept(change, _find(change, prefix))

    def reject(self, prefix: str) -> Memory:
        with self.index.changing("reject") as change:
            learning.reject(change, memory := _find(change, prefix))
            return memory

    def pass_over(self, sessions: Sequence[str]) -> None:
        """No dream will learn from what these sessions hold so far."""
        with self.index.changing("purge") as change:
            for session in sessions:
                change.rows("INSERT OR REPLACE INTO dreamt (session, seq, time) VALUES (?, 0, ?)", session, change.time)
                change.rows("DELETE FROM dreamt WHERE session LIKE ?", f"{session}:%")

    def note_run(self, session: str, run: int, status: str, wordings: Mapping[str, str]) -> None:
        with self.index.changing("run") as change:
            note_run(change, session, run, status, wordings)

    def import_file(self, file: Path) -> tuple[int, int]:
        """How many episodes were new, and how many the file has."""
        episodes = importing.read_episodes(file, self.folder.screen, self.zone, time.time())
        with self.index.changing("import") as change:
            new = importing.store(change, episodes)
        if self._embeddings:
            self._embeddings.catch_up(new)
        return new, len(episodes)

    def roll_back(self, when: str) -> tuple[revisions.Restored, float]:
        """It also returns the time to which one can roll back to undo this."""
        try:
            moment = read_time(when, self.zone)
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        with self.index.changing("rollback") as change:
            if moment > change.time + 1:
                raise UsageError(f"{when} is in the future. `aries memory log` lists the times of changes.")
            return revisions.roll_back(change, moment), change.time - 1e-5


def _find(view: MemoryReader, prefix: str) -> Memory:
    prefix = prefix.strip().lower()
    found = (
        view.memories(col(MemoryRow.id).between(prefix, f"{prefix}\uffff"), limit=5)
        if prefix.isprintable() and prefix
        else []
    )
    found = [each for each in found if each.id == prefix] or found
    if not found:
        raise UsageError(f"There is no memory {prefix[:80]!r}. `aries memory list` lists them.")
    if len({each.id for each in found}) > 1:
        raise UsageError(f"{prefix!r} could be {' or '.join(each.id for each in found)}. Give more of the id.")
    return found[0]
