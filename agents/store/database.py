"""Opening the database and running transactions on it. Everything here blocks."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect, make_url

from ...tools.common.errors import missing_extra
from ...tools.common.files import locked, make_private
from ...tools.common.text import one_line
from ..errors import StoreError, UsageError
from . import schema

BUSY_SECONDS = 30
# A larger file is checked as it is read, and in full by `aries doctor`.
CHECKED_AT_OPENING_BYTES = 16_000_000
# After this long with no word from the other, each end of a PostgreSQL connection gives it up, and its locks with it.
# Left to itself, the system would wait for a quarter of an hour, or two hours.
SILENCE_SECONDS = 15
_PROBES = {"keepalives_idle": SILENCE_SECONDS // 3, "keepalives_interval": SILENCE_SECONDS // 3, "keepalives_count": 2}
_CLIENT_LIMITS = _PROBES | {"tcp_user_timeout": SILENCE_SECONDS * 1000, "connect_timeout": 10}
_SERVER_LIMITS = {f"tcp_{name}": limit for name, limit in _PROBES.items()} | {
    "tcp_user_timeout": SILENCE_SECONDS * 1000,
    # For a client that is suspended, or behind a proxy: its system goes on answering.
    "idle_in_transaction_session_timeout": BUSY_SECONDS * 1000,
}
_MIGRATION_LOCK = 0x4172696573


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file or a database URL. Nothing is opened yet."""
        self.url = _parse(location)
        self.file = Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        self.name = str(self.file or self.url.set(query={}).render_as_string(hide_password=True))
        self._engine = self.new_engine()
        # Why it could not be reached, and until when that answer stands.
        self._outage: tuple[exc.OperationalError, float] | None = None

    def open(self) -> None:
        """Create or migrate the schema. A database that is damaged, newer or another program's is left as it is."""
        with self._explained(), ExitStack() as stack:
            if self.file:
                stack.enter_context(_claimed(self.file))
                self._check_file(self.file)
            with self._engine.connect() as connection:
                revision = self._revision(connection)
                if self.file:  # Each time, since a file restored from a dump has lost the mode.
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            if revision == schema.known_revisions()[-1]:
                return
            with self.writing() as connection:
                if not self.file:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                if (revision := self._revision(connection)) and self.file:
                    self.back_up(self.file.with_name(f"{self.file.name}.schema-{revision}.bak"))
                schema.upgrade(connection)

    def back_up(self, copy: Path) -> None:
        """Of PostgreSQL there is none."""
        if self.file:
            make_private(copy.parent)
            copy.touch(0o600)
            with closing(_read_only(self.file)) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self._connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._explained(), self._connect() as connection, connection.begin():
            if self.file:
                # A transaction that turns from reader into writer fails at once where this one waits its turn.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def check_integrity(self) -> None:
        if self.file:
            with self.reading() as connection:
                self._check_pages(connection)

    def _check_file(self, file: Path) -> None:
        if not (size := file.stat().st_size):
            return
        # Closing a writable connection folds the write-ahead log into the file, so look through one that is not.
        probe = create_engine("sqlite://", creator=lambda: _read_only(file))
        try:
            with probe.connect() as connection:
                self._revision(connection)
                if size <= CHECKED_AT_OPENING_BYTES:
                    self._check_pages(connection)
        finally:
            probe.dispose()

    def _check_pages(self, connection: Connection) -> None:
        if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            raise self.damaged(str(verdict))

    def _revision(self, connection: Connection) -> str | None:
        # One look at the tables, since another process may be creating them right now.
        tables = set(inspect(connection).get_table_names())
        revision = schema.revision_of(connection) if schema.VERSION_TABLE in tables else None
        # Other programs use Alembic too. A PostgreSQL database may be shared with one that does not.
        vacant = not (tables if self.file else tables & schema.FIRST_TABLES)
        if not (tables >= schema.FIRST_TABLES if revision else vacant):
            raise StoreError(f"The database {self.name} is not Aries's. It was left untouched; choose another.")
        if revision and revision not in schema.known_revisions():
            raise StoreError(
                f"The database {self.name} has schema {one_line(revision)}, from a newer Aries. "
                "It was left untouched; upgrade Aries to open it."
            )
        return revision

    def damaged(self, detail: str) -> StoreError:
        return StoreError(
            f"The database {self.name} is damaged ({one_line(detail)}). "
            "It was left untouched; restore a backup, or move it aside to start afresh."
        )

    def new_engine(self) -> Engine:
        if self.file:
            options = {"timeout": BUSY_SECONDS, "isolation_level": None}
            return create_engine(self.url, connect_args=options, hide_parameters=True)
        limits = {name: limit for name, limit in _CLIENT_LIMITS.items() if name not in self.url.query}
        try:
            engine = create_engine(self.url, connect_args=limits, pool_pre_ping=True, hide_parameters=True)
        except (ImportError, exc.NoSuchModuleError):
            raise UsageError(missing_extra("PostgreSQL", "postgres")) from None
        event.listen(engine, "connect", _limit_server)
        return engine

    def _connect(self) -> Connection:
        """After a wait in vain, the transactions that have queued up behind it fail at once, and not one by one."""
        began, outage = time.monotonic(), self._outage
        if outage and began < outage[1]:
            raise outage[0].with_traceback(None)
        try:
            return self._engine.connect()
        except exc.OperationalError as error:
            if (waited := time.monotonic() - began) > 1:
                self._outage = error, time.monotonic() + min(waited, 5)
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", error)
            detail = one_line(getattr(cause, "strerror", None) or str(cause), 300)
            if any(sign in detail for sign in ("malformed", "not a database", "Could not decode")):
                raise self.damaged(detail) from None
            if any(sign in detail.lower() for sign in ("is full", "no space", "quota", "disk i/o", "too large")):
                remedy = "The disk is full or failing: free some space, then resume. What was saved is intact"
            elif "locked" in detail:
                remedy = f"Another program has held it for over {BUSY_SECONDS} s; close that and try again"
            else:
                remedy = "Check its permissions, or set ARIES_HOME" if self.file else "Check ARIES_DATABASE_URL"
            raise StoreError(f"Cannot use the database {self.name} ({detail}). {remedy}.") from None


def _parse(location: Path | str) -> URL:
    if isinstance(location, Path):
        return URL.create("sqlite", database=str(location))
    try:
        url = make_url(location.strip())
    except (exc.ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return _parse(Path(url.database).expanduser().resolve())
    raise UsageError("ARIES_DATABASE_URL must look like sqlite:///FILE or postgresql://USER@HOST/DATABASE.")


def _limit_server(connection: Any, _: object) -> None:
    """Not as options of the connection, which a pooler would refuse. Those that the user gives there are kept."""
    connection.execute(
        "SELECT set_config(name, wanted, false) FROM unnest(%s::text[], %s::text[]) AS limits (name, wanted) "
        "JOIN pg_settings USING (name) WHERE source <> 'client'",
        [list(_SERVER_LIMITS), list(map(str, _SERVER_LIMITS.values()))],
    )
    connection.commit()


def _read_only(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=BUSY_SECONDS)


@contextmanager
def _claimed(file: Path) -> Iterator[None]:
    """Create the file for its owner alone, and let one process at a time set it up."""
    with locked(Path(f"{file}.lock")):
        if not file.exists():  # Opening and closing a file in use would drop this process's SQLite locks on it.
            file.touch(0o600)
        yield
