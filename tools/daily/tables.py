"""The tables of tasks, calendar and mail. Each change needs a migration."""

from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class TaskRow(SQLModel, table=True):
    __tablename__ = "daily_tasks"
    # So that the id of a deleted task is never given to another.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int | None = Field(default=None, primary_key=True)
    title: str
    notes: str = ""
    project: str = ""
    priority: str = "normal"
    # ISO: a date, or a time with its offset.
    due: str | None = None
    minutes: int | None = None
    repeat: str = ""
    parent: int | None = Field(default=None, index=True)
    depends_on: list[int] = Field(sa_type=JSON)
    # The id of the message that it came from.
    email: str = ""
    created: str
    completed: str | None = None
    # ISO with its offset; and the same in seconds, until the reminder has been posted.
    remind: str | None = None
    remind_at: float | None = Field(default=None, index=True)


class HandleRow(SQLModel, table=True):
    """A short id for a message or an event, and where that is now."""

    __tablename__ = "daily_handles"

    id: str = Field(primary_key=True)
    place: str = Field(index=True)


class BatchRow(SQLModel, table=True):
    """What would take back one change to some messages."""

    __tablename__ = "mail_batches"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int | None = Field(default=None, primary_key=True)
    summary: str
    reversal: dict[str, Any] = Field(sa_type=JSON)


class DoubtRow(SQLModel, table=True):
    """Somebody to whom a message is on its way, or may or may not have gone."""

    __tablename__ = "mail_doubts"

    recipient: str = Field(primary_key=True)
    subject: str
