"""The schema as it is now. Each change needs a migration."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class SessionRow(SQLModel, table=True):
    """A summary for lists, and the lease. Times are Unix seconds."""

    __tablename__ = "sessions"
    __table_args__ = (Index("sessions_by_project", "project", "updated"),)

    id: str = Field(primary_key=True)
    project: str
    title: str = ""
    status: str = "running"
    # Of the last run that ended.
    unproven: bool = False
    model: str = ""
    cost: float = 0
    created: float
    updated: float
    # The first event that is needed to rebuild the session's state.
    resume_seq: int = 0
    holder: str = ""
    held_until: float = 0


class EventRow(SQLModel, table=True):
    __tablename__ = "events"

    session: str = Field(primary_key=True, foreign_key="sessions.id")
    seq: int = Field(primary_key=True)
    type: str
    body: str
    # JSON: for each long string taken out of the body, its hash and its place.
    blobs: str = ""


class BlobRow(SQLModel, table=True):
    __tablename__ = "blobs"

    digest: str = Field(primary_key=True)
    content: bytes


class PassageRow(SQLModel, table=True):
    """What the user or the model said, as plain text to search."""

    __tablename__ = "passages"

    session: str = Field(primary_key=True, foreign_key="sessions.id")
    seq: int = Field(primary_key=True)
    by_user: bool
    text: str
