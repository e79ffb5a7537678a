"""The memory database. It is always a local SQLite file, like the Markdown that it follows."""

from sqlalchemy import Connection, Index, MetaData
from sqlmodel import Field, SQLModel

from ..errors import StoreError
from ..store.database import Database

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
