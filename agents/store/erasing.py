"""Taking words out of the store for good. Everything here blocks."""

import glob
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import Connection, delete, inspect, select, update
from sqlmodel import col

from ..errors import StoreError
from ..events import Event
from . import codec, lease
from .database import Database
from .sessions import add_blobs, read_events
from .tables import BlobRow, EventRow, PassageRow, SessionRow

# The events in which Aries passes memories on to a model.
_QUOTING = ("runtime_message", "tool_result", "epoch_started", "checkpoint")


def copies_of(database: Database) -> Iterator[Database]:
    """The backups that migrations have made, in their older schemas, and last the database itself."""
    if file := database.file:
        for backup in sorted(file.parent.glob(f"{glob.escape(file.name)}.schema-*.bak")):
            with closing(Database(backup)) as copy:
                yield copy
    yield database


def is_idle(connection: Connection, session: str) -> bool:
    """Whether it exists, and no Aries has it open."""
    query = select(col(SessionRow.holder), col(SessionRow.held_until)).where(col(SessionRow.id) == session)
    row = connection.execute(query).first()
    return bool(row and not lease.is_held(row.holder, row.held_until, lease.clock(connection)))


def hold_writers(connection: Connection) -> None:
    """One that has just found its long string stored must not lose it. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE sessions IN EXCLUSIVE MODE")


def remove(connection: Connection, sessions: Sequence[str]) -> None:
    has_passages = inspect(connection).has_table("passages")
    for session in sessions:
        if has_passages:
            connection.execute(delete(PassageRow).where(col(PassageRow.session) == session))
        connection.execute(delete(EventRow).where(col(EventRow.session) == session))
        connection.execute(delete(SessionRow).where(col(SessionRow.id) == session))


def unlist(connection: Connection, session: str, start: int, title: str) -> None:
    """Take the events from `start` on out of the search, and `title` too, if the session still goes by it."""
    connection.execute(delete(PassageRow).where(col(PassageRow.session) == session, col(PassageRow.seq) >= start))
    if title:
        named = col(SessionRow.id) == session, col(SessionRow.title).endswith(title, autoescape=True)
        connection.execute(update(SessionRow).where(*named), {"title": ""})


def legible_events(database: Database, session: str, *, start: int = 0, kinds: Sequence[str] = ()) -> list[Event]:
    """None of a damaged session, which must not stand in the way of a deletion."""
    with database.reading() as connection, suppress(StoreError):
        return read_events(database, connection, session, start=start, kinds=kinds)
    return []


def reword(database: Database, since: float, change: Callable[[str], str]) -> set[tuple[str, int]]:
    """Apply `change` to all text that can quote a memory, in the sessions that have been used since that time.

    Returns the session and number of each event that it changed.
    """

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(changed, value))
        return change(value) if isinstance(value, str) else value

    with database.reading() as connection:
        sessions = connection.scalars(select(col(SessionRow.id)).where(col(SessionRow.updated) >= since)).all()
    # Reading takes long in a large store, so other writers are held up only for what changes.
    logs = (legible_events(database, session, kinds=("tool_call", *_QUOTING)) for session in sessions)
    read = (event for log in logs for event in log if event.type in _QUOTING)  # An old result is decoded by its call.
    events = [each.model_validate(new) for each in read if (new := changed(old := each.model_dump())) != old]
    with database.writing() as connection:
        hold_writers(connection)
        for event in events:
            row, blobs = codec.encode(event)
            add_blobs(connection, blobs)
            this = col(EventRow.session) == event.session, col(EventRow.seq) == event.seq
            connection.execute(update(EventRow).where(*this), row)
    return {(each.session, each.seq) for each in events}


def remove_unused_blobs(connection: Connection) -> None:
    places = connection.execute(select(col(EventRow.blobs)).where(col(EventRow.blobs) != "")).scalars()
    used = {digest for each in places for digest in codec.digests_in(each)}
    for digest in set(connection.execute(select(col(BlobRow.digest))).scalars()) - used:
        connection.execute(delete(BlobRow).where(col(BlobRow.digest) == digest))


def shrink(database: Database) -> int:
    """SQLite keeps deleted rows in its free pages and its log until this. Returns how many bytes it freed."""
    if not (file := database.file):
        return 0
    with database.reading() as connection:
        before = file.stat().st_size
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise StoreError(f"It is erased, but may linger in {file}-wal until every Aries is closed.")
    return max(before - file.stat().st_size, 0)
