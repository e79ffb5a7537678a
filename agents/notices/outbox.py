"""Notices in the database. Everything here blocks, and runs in its caller's transaction."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from sqlalchemy import ColumnElement, Connection, delete, select, update
from sqlalchemy.dialects import sqlite
from sqlmodel import col

from ...tools.common.text import clip, one_line, strip_controls
from ..store import lease
from .tables import DeliveryRow

# A delivery to `UNROUTED` stands for those outside the app, until a courier has read the settings.
APP, UNROUTED = "app", "unrouted"
DAY = 86_400
MAX_BODY_CHARACTERS = 4000
# How long a claim holds, and the first and the longest wait after a failure.
SENDING_SECONDS, RETRY_SECONDS, MAX_RETRY_SECONDS = 300, 5, 900

_DUE = col(DeliveryRow.due)
_OVER = {"due": None, "title": "", "body": "", "holder": ""}


@dataclass(frozen=True)
class Delivery:
    notice: str
    channel: str
    title: str
    body: str
    folder: str
    created: float
    expires: float
    due: float | None
    attempts: int = 0
    holder: str = ""


def post(connection: Connection, notice: str, title: str, body: str, folder: str, *, seconds: float) -> None:
    """It is worth telling for `seconds`. A `notice` that has been posted before is ignored."""
    now, body = time.time(), clip(strip_controls(body), MAX_BODY_CHARACTERS).strip()
    delivery = Delivery(notice, APP, one_line(title, 200), body, folder, now, now + seconds, now)
    _add(connection, delivery, (APP, UNROUTED))


def withdraw(connection: Connection, prefix: str) -> None:
    """What has not gone out yet is no longer news."""
    named = col(DeliveryRow.notice).startswith(prefix, autoescape=True)
    connection.execute(update(DeliveryRow).where(named, _DUE.is_not(None)), _OVER)


def due_channels(connection: Connection) -> set[str]:
    return set(connection.scalars(select(col(DeliveryRow.channel)).where(time.time() >= _DUE)))


def claim(connection: Connection, channel: str, holder: str) -> Delivery | None:
    """The oldest delivery that is due, which no other process then gets."""
    now, own = time.time(), col(DeliveryRow.channel) == channel
    connection.execute(update(DeliveryRow).where(own, now >= _DUE, col(DeliveryRow.expires) < now), _OVER)
    query = select(DeliveryRow).where(own, now >= _DUE).order_by(col(DeliveryRow.created)).limit(1)
    if not (row := connection.execute(query.with_for_update(skip_locked=True)).first()):
        return None
    taken = replace(Delivery(**row._asdict()), due=now + SENDING_SECONDS, attempts=row.attempts + 1, holder=holder)
    connection.execute(update(DeliveryRow).where(*_same(taken)), asdict(taken))
    return taken


def settle(connection: Connection, delivery: Delivery, *, arrived: bool) -> None:
    wait = min(RETRY_SECONDS * 2 ** min(delivery.attempts - 1, 20), MAX_RETRY_SECONDS)
    again = {"due": time.time() + wait, "holder": ""}
    connection.execute(update(DeliveryRow).where(*_same(delivery), _DUE.is_not(None)), _OVER if arrived else again)


def route(connection: Connection, delivery: Delivery, channels: Iterable[str]) -> None:
    _add(connection, replace(delivery, due=time.time(), attempts=0, holder=""), channels)
    settle(connection, delivery, arrived=True)


def restart(connection: Connection) -> None:
    """Make due what has failed, or was in the hands of a process that died. Drop what has long expired."""
    now = time.time()
    for row in connection.execute(select(DeliveryRow).where(now < _DUE).with_for_update(skip_locked=True)).all():
        if not lease.is_held(row.holder, row.due):
            connection.execute(update(DeliveryRow).where(*_same(Delivery(**row._asdict()))), {"due": now})
    connection.execute(delete(DeliveryRow).where(col(DeliveryRow.expires) < now - 60 * DAY))


def _add(connection: Connection, delivery: Delivery, channels: Iterable[str]) -> None:
    from sqlalchemy.dialects import postgresql  # Two megabytes, which an app that only reads notices can spare.

    insert = postgresql.insert if connection.dialect.name == "postgresql" else sqlite.insert
    for channel in channels:
        connection.execute(insert(DeliveryRow).on_conflict_do_nothing(), asdict(delivery) | {"channel": channel})


def _same(delivery: Delivery) -> tuple[ColumnElement[bool], ...]:
    return col(DeliveryRow.notice) == delivery.notice, col(DeliveryRow.channel) == delivery.channel
