"""Reading and writing sessions. Each method is one short transaction, on a thread of the store's own."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, insert, or_, select, text, update
from sqlmodel import col

from ..config import Config
from ..errors import InUseError, NotFoundError, StoreError, UsageError
from ..events import Event, RunStarted
from . import codec, lease
from .database import Database
from .summary import LAST_SESSION, SessionSummary, project_key
from .tables import BlobRow, EventRow, PassageRow, SessionRow

P = ParamSpec("P")
T = TypeVar("T")


def _off_loop(
    method: Callable[Concatenate["Store", P], T],
) -> Callable[Concatenate["Store", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def run(self: "Store", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, lambda: method(self, *args, **kwargs))

    return run


def database_of(config: Config) -> Database:
    return Database(config.environment.get("ARIES_DATABASE_URL") or config.home.database)


class Store:
    """The database, with the one thread on which it is used."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._thread = ThreadPoolExecutor(1, "aries-store")

    @classmethod
    async def open(cls, config: Config) -> "Store":
        store = cls(await asyncio.to_thread(database_of, config))
        try:
            await store._open()
        except BaseException:
            await store.close()
            raise
        return store

    async def __aenter__(self) -> "Store":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @_off_loop
    def _open(self) -> None:
        self.database.open()

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self.database.close)
        self._thread.shutdown(wait=False)

    @_off_loop
    def check_integrity(self) -> None:
        self.database.check_integrity()

    async def read(self, work: Callable[[Connection], T]) -> T:
        """For a feature with tables of its own."""
        return await self._within(self.database.reading, work)

    async def write(self, work: Callable[[Connection], T]) -> T:
        return await self._within(self.database.writing, work)

    async def _within(
        self, transaction: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], T]
    ) -> T:
        def run() -> T:
            with transaction() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._thread, run)

    @_off_loop
    def recent(self, project: Path, limit: int | None) -> list[SessionSummary]:
        query = select(SessionRow).where(col(SessionRow.project) == project_key(project))
        with self.database.reading() as connection:
            rows = connection.execute(query.order_by(col(SessionRow.updated).desc()).limit(limit))
            now = lease.clock(connection)
            return [summary_of(row, now) for row in rows]

    @_off_loop
    def find(self, prefix: str) -> SessionSummary:
        query = select(SessionRow).where(col(SessionRow.id).startswith(prefix.strip().lower(), autoescape=True))
        with self.database.reading() as connection:
            rows = connection.execute(query.limit(5)).all() if prefix.strip() and prefix.isprintable() else []
            now = lease.clock(connection)
        if not rows:
            raise NotFoundError(f"There is no session {prefix[:80]!r}. `aries sessions` lists them.")
        if len(rows) > 1:
            raise UsageError(f"{prefix!r} could be {' or '.join(row.id for row in rows)}. Give more of the id.")
        return summary_of(rows[0], now)

    async def of_project(self, project: Path, prefix: str) -> SessionSummary:
        """A session to go on with, by the start of its id or as LAST_SESSION."""
        if prefix != LAST_SESSION:
            summary = await self.find(prefix)
        elif latest := await self._last_of_user(project):
            summary = latest
        else:
            raise UsageError("This project has no session to resume yet.")
        if summary.project != project_key(project):
            raise UsageError(f"Session {summary.id} belongs to {summary.project}. Resume it from that folder.")
        return summary

    @_off_loop
    def _last_of_user(self, project: Path) -> SessionSummary | None:
        """The newest session whose last run is not a goal's."""
        query = select(SessionRow).where(col(SessionRow.project) == project_key(project))
        with self.database.reading() as connection:
            for row in connection.execute(query.order_by(col(SessionRow.updated).desc())).all():
                starts = read_events(self.database, connection, row.id, kinds=["run_started"], last=1)
                if not any(isinstance(event, RunStarted) and event.goal for event in starts):
                    return summary_of(row, lease.clock(connection))
        return None

    @_off_loop
    def events(self, session: str, *, start: int = 0, last: int | None = None) -> list[Event]:
        """A session's events in order: from `start` on, and of those at most the `last` so many."""
        with self.database.reading() as connection:
            return read_events(self.database, connection, session, start=start, last=last)

    @_off_loop
    def worktree_of(self, session: str) -> str:
        with self.database.reading() as connection:
            first = read_events(self.database, connection, session, start=1, end=1)
        return first[0].worktree if first and isinstance(first[0], RunStarted) else ""

    @_off_loop
    def results_of(self, tools: Sequence[str], *, sessions: int, limit: int) -> list[dict[str, Any]]:
        """The newest results of `tools` in the latest `sessions`, and the epochs that say which model called them.

        They come in order within a session, as bare JSON. Long strings are null, but for a result's output.
        """
        latest = select(col(SessionRow.id), col(SessionRow.updated)).order_by(col(SessionRow.updated).desc())
        chosen = latest.limit(sessions).subquery()
        named = or_(*(col(EventRow.body).contains(f'"name":"{tool}"', autoescape=True) for tool in tools))
        query = (
            select(col(EventRow.body), col(EventRow.blobs))
            .join(chosen, chosen.c.id == col(EventRow.session))
            .where((col(EventRow.type) == "epoch_started") | ((col(EventRow.type) == "tool_result") & named))
            .order_by(chosen.c.updated.desc(), chosen.c.id, col(EventRow.seq).desc())
        )
        with self.database.reading() as connection:
            rows = connection.execute(query.limit(limit)).all()[::-1]
            try:
                keys = [next((k for k, at in json.loads(row.blobs or "[]") if at == ["output"]), "") for row in rows]
                blobs = _blobs(connection, set(filter(None, keys)))
                return [
                    codec.upgraded(json.loads(row.body) | ({"output": blobs[key].decode()} if key else {}), {})
                    for row, key in zip(rows, keys, strict=True)
                ]
            except (ValueError, LookupError, TypeError):
                raise self.database.damaged("an event cannot be read") from None

    @_off_loop
    def holding(self, texts: Sequence[str]) -> set[str]:
        """The sessions, of any project, with an event that has one of `texts`. It reads the whole store."""
        wanted = [text.rstrip(".!").casefold() for text in texts]
        escaped = [json.dumps(text, ensure_ascii=False)[1:-1] for text in wanted]
        with self.database.reading() as connection:
            blobs = connection.execute(select(BlobRow))
            digests = {row.digest for row in blobs if any(map(row.content.decode().casefold().__contains__, wanted))}
            return {
                row.session
                for row in connection.execute(select(EventRow))
                if any(map(row.body.casefold().__contains__, escaped)) or digests & {*codec.digests_in(row.blobs)}
            }

    @_off_loop
    def acquire(self, session: str, holder: str) -> SessionSummary:
        this = col(SessionRow.id) == session
        with self.database.writing() as connection:
            row = connection.execute(select(SessionRow).where(this).with_for_update()).one()
            if lease.is_held(row.holder, row.held_until, now := lease.clock(connection)):
                raise InUseError(
                    f"Session {session} is in use by {lease.describe(row.holder)}. Close it there, or start a new one."
                )
            connection.execute(update(SessionRow).where(this).values(holder=holder, **_renewal(connection)))
            return summary_of(row, now)

    @_off_loop
    def renew(self, session: str, holder: str) -> None:
        with self.database.writing() as connection:
            _update_as(connection, session, holder, _renewal(connection))

    @_off_loop
    def release(self, session: str, holder: str) -> None:
        with self.database.writing() as connection:
            _update_as(connection, session, holder, {"holder": ""})

    @_off_loop
    def append(self, project: Path, holder: str, events: Sequence[Event], summary: dict[str, Any]) -> None:
        """Store `events` and the changes to their session's `summary`, all or nothing. Event 1 creates the session."""
        encoded = [codec.encode(event) for event in events]
        with self.database.writing() as connection:
            session, changes = events[0].session, summary | _renewal(connection) | {"updated": events[-1].time}
            if events[0].seq == 1:
                first = {"id": session, "project": project_key(project), "created": events[0].time, "holder": holder}
                connection.execute(insert(SessionRow), first | changes)
            else:
                _update_as(connection, session, holder, changes)
            add_blobs(connection, {key: value for _, found in encoded for key, value in found.items()})
            connection.execute(insert(EventRow), [row for row, _ in encoded])
            if passages := list(filter(None, map(codec.passage_of, events))):
                connection.execute(insert(PassageRow), passages)


def read_events(
    database: Database,
    connection: Connection,
    session: str,
    *,
    start: int = 0,
    end: int | None = None,
    last: int | None = None,
    kinds: Sequence[str] = (),
) -> list[Event]:
    query = select(EventRow).where(col(EventRow.session) == session, col(EventRow.seq) >= start)
    query = query.where(col(EventRow.seq) <= end) if end else query
    query = query.where(col(EventRow.type).in_(kinds)) if kinds else query
    rows = connection.execute(query.order_by(col(EventRow.seq).desc()).limit(last)).all()[::-1]
    try:
        blobs = _blobs(connection, {digest for row in rows for digest in codec.digests_in(row.blobs)})
        return codec.decode(codec.unpacked(row.body, row.blobs, blobs) for row in rows)
    except (ValueError, LookupError, TypeError):
        raise database.damaged(f"an event of session {session} cannot be read") from None


def add_blobs(connection: Connection, blobs: Mapping[str, bytes]) -> None:
    if blobs:
        # Both databases spell it so, and SQLAlchemy has it only in each one's own dialect.
        statement = text("INSERT INTO blobs (digest, content) VALUES (:digest, :content) ON CONFLICT DO NOTHING")
        connection.execute(statement, [{"digest": digest, "content": content} for digest, content in blobs.items()])


def release_for(connection: Connection, worker: str, sessions: Sequence[str]) -> None:
    """Those of `sessions` that the process of `worker` holds. It can then no longer write to them."""
    held = col(SessionRow.holder).startswith(lease.process_of(worker), autoescape=True)
    connection.execute(update(SessionRow).where(col(SessionRow.id).in_(sessions), held), {"holder": ""})


def _update_as(connection: Connection, session: str, holder: str, changes: dict[str, Any]) -> None:
    mine = update(SessionRow).where(col(SessionRow.id) == session, col(SessionRow.holder) == holder)
    if not connection.execute(mine, changes).rowcount:
        raise StoreError(f"Another process has taken session {session} over, so this one stopped. Resume it again.")


def _renewal(connection: Connection) -> dict[str, float]:
    return {"held_until": lease.expiry(connection)}


def _blobs(connection: Connection, digests: set[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    waiting = iter(digests)
    while batch := list(islice(waiting, 500)):
        rows = connection.execute(select(BlobRow).where(col(BlobRow.digest).in_(batch)))
        found |= {row.digest: row.content for row in rows}
    return found


def summary_of(row: Any, now: float) -> SessionSummary:
    died = row.status == "running" and not lease.is_held(row.holder, row.held_until, now)
    status = "interrupted" if died else row.status
    unproven = status == "answered" and row.unproven
    return SessionSummary(
        row.id, row.title, status, row.model, row.cost, row.updated, row.project, row.resume_seq, row.created, unproven
    )
