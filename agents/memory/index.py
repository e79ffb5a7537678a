"""Keeping the database true to the files, and changing files so that it stays true. Everything here blocks."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, Index, MetaData, case, delete, func, insert, select
from sqlmodel import Field, SQLModel, col

from ..errors import StoreError
from ..store.database import Database
from . import journal, markdown
from .folder import MemoryFolder, scope_of
from .model import LEARNERS, BrokenFileError, Memory, id_from, new_id, nodes_of
from .runs import traced
from .terms import terms_in

VERSION = 1


class _Table(SQLModel):
    metadata = MetaData()


class FileRow(_Table, table=True):
    """A file as it was last read."""

    __tablename__ = "files"

    path: str = Field(primary_key=True)
    scope: str = Field(index=True)
    stamp: str
    problem: str = ""


class MemoryRow(_Table, table=True):
    __tablename__ = "memories"
    __table_args__ = (Index("memories_by_time", "scope", "time"), Index("memories_by_speaker", "scope", "who"))

    # Episodes count up from 1, so that neighbours stand side by side. Long-term memories count down from -1.
    row: int = Field(primary_key=True)
    scope: str
    status: str
    source: str
    who: str
    time: float
    importance: float
    # Whether it ends in a question, which the next episode may answer.
    asks: bool
    pinned: bool
    private: bool
    id: str = Field(index=True)
    path: str = Field(index=True)
    # A hash of its text.
    wording: str
    # The Memory, as JSON.
    data: str


class LinkRow(_Table, table=True):
    """An edge of the graph. `node` is `file:NAME`, `tool:NAME` or `memory:ID`."""

    __tablename__ = "links"

    row: int = Field(primary_key=True)
    node: str = Field(primary_key=True, index=True)


class RevisionRow(_Table, table=True):
    __tablename__ = "revisions"

    number: int | None = Field(default=None, primary_key=True)
    path: str = Field(index=True)
    scope: str
    time: float
    # What made the change, and an id that all of its files share.
    cause: str
    change: str = Field(index=True)
    # None once the file is gone.
    content: str | None


class RecallRow(_Table, table=True):
    """A run that recalled a memory, and how it ended."""

    __tablename__ = "recalls"

    memory: str = Field(primary_key=True)
    session: str = Field(primary_key=True)
    run: int = Field(primary_key=True)
    # A hash of the memory's text then: a corrected memory starts with a clean record.
    wording: str
    status: str
    time: float


class VectorRow(_Table, table=True):
    """An embedding, by the hash of its text, so that it outlasts the reading of a file again."""

    __tablename__ = "vectors"

    wording: str = Field(primary_key=True)
    vector: bytes


class DreamtRow(_Table, table=True):
    """How far dreams have read a session."""

    __tablename__ = "dreamt"

    session: str = Field(primary_key=True)
    seq: int
    time: float


class MemoryDatabase(Database):
    def open(self) -> None:
        """The caller holds the folder's lock."""
        assert self.file
        if not self.file.exists():
            self.file.touch(0o600)
        with self.reading() as connection:
            version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
            if version > VERSION:
                raise StoreError(f"{self.name} is from a newer Aries. It was left untouched; upgrade Aries to open it.")
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        if not version:
            with self.writing() as connection:
                _create(connection)


def _create(connection: Connection) -> None:
    _Table.metadata.create_all(connection)
    # Its rows are terms with spaces between them, so the plainest tokenizer will do for every script.
    connection.exec_driver_sql("CREATE VIRTUAL TABLE words USING fts5(terms, tokenize='ascii')")
    connection.exec_driver_sql(f"PRAGMA user_version={VERSION}")


LONG_TERM = col(MemoryRow.row) < 0

_SPEAKER = re.compile(r"([^\W\d_]{1,30})(?: [^\W\d_]{1,30})?: ")


class MemoryIndex:
    def __init__(self, folder: MemoryFolder) -> None:
        self.folder = folder
        self.database = MemoryDatabase(folder.root / "index.db")
        self._opened = False

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def reading(self) -> Iterator["MemoryReader"]:
        """What the files say now."""
        self._open()
        with self.database.reading() as connection:
            view = MemoryReader(connection, self.folder)
            if view.stamps() != self.folder.scan() or view.without_origin():
                with self.changing("edit"):
                    pass
            connection.exec_driver_sql("BEGIN")  # One state for all that follows, whatever others write meanwhile.
            yield view

    @contextmanager
    def changing(self, cause: str) -> Iterator["MemoryChange"]:
        """Files are written first. If the transaction then fails, the next look takes them for the user's edits."""
        self._open()
        with self.folder.locked(), self.database.writing() as connection:
            MemoryChange(connection, self.folder, "edit").catch_up()
            MemoryChange(connection, self.folder, "origin").add_origins()
            yield MemoryChange(connection, self.folder, cause)

    def _open(self) -> None:
        if not self._opened:
            with self.folder.locked():
                self.database.open()
            self._opened = True


class MemoryReader:
    """This project's memories and the global ones."""

    def __init__(self, connection: Connection, folder: MemoryFolder) -> None:
        self.connection, self.folder = connection, folder

    def memories(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Memory]:
        """Long-term memories first, by importance and then age, and then the newest episodes."""
        query = select(col(MemoryRow.data)).where(col(MemoryRow.scope).in_(self.folder.scopes), *conditions)
        weight = case((LONG_TERM, col(MemoryRow.importance)), else_=-1)
        order = (
            col(MemoryRow.pinned).desc(),
            weight.desc(),
            col(MemoryRow.time).desc(),
            func.abs(MemoryRow.row).desc(),
        )
        rows = self.connection.execute(query.order_by(*order).limit(limit))
        return [Memory.model_validate_json(data) for (data,) in rows]

    def count(self, *conditions: ColumnElement[bool]) -> int:
        query = select(func.count()).where(col(MemoryRow.scope).in_(self.folder.scopes), *conditions)
        return self.connection.execute(query).scalar_one()

    def named(self, ids: Sequence[str]) -> list[Memory]:
        return self.memories(col(MemoryRow.id).in_(ids)) if ids else []

    def without_origin(self) -> list[Memory]:
        """What an earlier version has learnt, also when a rollback has brought it back."""
        # The plus keeps SQLite from the index by scope, which would lead it through every episode.
        query = """SELECT data FROM memories WHERE row < 0 AND +scope IN (?, ?) AND source IN (?, ?)
            AND json_extract(data, '$.origin') IS NULL"""
        return [Memory.model_validate_json(data) for (data,) in self.rows(query, *self.folder.scopes, *LEARNERS)]

    def problems(self) -> dict[str, str]:
        """The files that are skipped, and why."""
        return dict(
            self.rows("SELECT path, problem FROM files WHERE scope IN (?, ?) AND problem != ''", *self.folder.scopes)
        )

    def stamps(self) -> dict[str, str]:
        return dict(self.rows("SELECT path, stamp FROM files WHERE scope IN (?, ?)", *self.folder.scopes))

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Straight from the driver, for the queries whose speed matters."""
        return list(self.connection.connection.driver_connection.execute(query, parameters))  # type: ignore[union-attr]

    def latest(self, path: str) -> tuple[float, str | None]:
        """The time and content of a file's last revision."""
        found = self.rows("SELECT time, content FROM revisions WHERE path = ? ORDER BY number DESC LIMIT 1", path)
        return found[0] if found else (0, None)


class MemoryChange(MemoryReader):
    def __init__(self, connection: Connection, folder: MemoryFolder, cause: str) -> None:
        super().__init__(connection, folder)
        self.id, self.cause, self.time = new_id(), cause, time.time()

    def catch_up(self) -> None:
        known, present = self.stamps(), self.folder.scan()
        # The files that are gone come first, so that one that was moved keeps its id.
        for path in (*sorted(known.keys() - present.keys()), *sorted(present)):
            if known.get(path) != present.get(path):
                self.take_in(path, min(self.folder.modified(path), self.time))

    def add_origins(self) -> None:
        if memories := self.without_origin():
            for memory in traced(self.folder.config, memories):
                self.save(memory)

    def save(self, memory: Memory) -> None:
        self._put(memory, memory)

    def remove(self, memory: Memory) -> None:
        self._put(memory, None)

    def write(self, path: str, content: str | None) -> None:
        known = self.connection.execute(select(FileRow).where(col(FileRow.path) == path)).first()
        if known and known.problem:
            raise StoreError(f"{self.folder.root / path} was left as it is, because {known.problem}.")
        if (known.stamp if known else None) != self.folder.stamp(path):
            raise StoreError(f"{self.folder.root / path} has just been edited, so it was left as it is. Try again.")
        self.folder.write(path, content)
        self.take_in(path, self.time)

    def take_in(self, path: str, when: float) -> None:
        self._drop(path)
        content, problem = None, ""
        if stamp := self.folder.stamp(path):
            try:
                content = self.folder.read(path)
                self._add(path, self.folder.parse(path, content))
            except BrokenFileError as error:
                problem = str(error)
            row = {"path": path, "scope": scope_of(path), "stamp": stamp, "problem": problem}
            self.connection.execute(insert(FileRow), row)
        last_time, last_content = self.latest(path)
        if not problem and content != last_content:
            revision = {"path": path, "scope": scope_of(path), "time": max(when, last_time), "content": content}
            self.connection.execute(insert(RevisionRow), revision | {"cause": self.cause, "change": self.id})

    def _put(self, old: Memory, new: Memory | None) -> None:
        if not journal.is_journal(old.path):
            self.write(old.path, markdown.render(new) if new else None)
            return
        episodes = journal.parse(old.path, self.latest(old.path)[1] or "")
        self.write(old.path, journal.render(filter(None, (new if e.id == old.id else e for e in episodes))) or None)

    def _drop(self, path: str) -> None:
        rows = select(col(MemoryRow.row)).where(col(MemoryRow.path) == path)
        self.rows("DELETE FROM words WHERE rowid IN (SELECT row FROM memories WHERE path = ?)", path)
        self.connection.execute(delete(LinkRow).where(col(LinkRow.row).in_(rows)))
        self.connection.execute(delete(MemoryRow).where(col(MemoryRow.path) == path))
        self.connection.execute(delete(FileRow).where(col(FileRow.path) == path))

    def _add(self, path: str, memories: list[Memory]) -> None:
        if not memories:
            return
        if journal.is_journal(path):
            first = max(self.rows("SELECT max(row) FROM memories")[0][0] or 0, 0) + 1
        else:
            first = min(self.rows("SELECT min(row) FROM memories")[0][0] or 0, 0) - 1
            if self.count(col(MemoryRow.id) == memories[0].id):  # The file is a copy of another.
                memories = [memories[0].changed(id=id_from(path))]
        numbered = list(enumerate(memories, first))
        self.connection.execute(insert(MemoryRow), [_row(number, each) for number, each in numbered])
        if links := [{"row": number, "node": node} for number, each in numbered for node in nodes_of(each)]:
            self.connection.execute(insert(LinkRow), links)
        active = ((number, each) for number, each in numbered if each.status == "active")
        if words := [(number, " ".join(terms_in(f"{each.text} {each.about}"))) for number, each in active]:
            self.connection.exec_driver_sql("INSERT INTO words (rowid, terms) VALUES (?, ?)", words)


def _row(number: int, memory: Memory) -> dict[str, Any]:
    speaker = _SPEAKER.match(memory.text) if number > 0 and not memory.events else None
    columns = ("id", "path", "status", "source", "time", "importance", "pinned", "private", "wording")
    return {name: getattr(memory, name) for name in columns} | {
        "row": number,
        "scope": scope_of(memory.path),
        "who": "".join(terms_in(speaker[1])[:1]) if speaker else "",
        "asks": "?" in memory.text[-150:],
        "data": memory.model_dump_json(exclude_defaults=True),
    }
