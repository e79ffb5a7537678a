"""Which workers are alive. One on this machine is known to be dead at once. It blocks."""

import time

from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from ..store import lease
from .tables import WorkerRow


def beat(connection: Connection, worker: str) -> None:
    stop(connection, worker)
    connection.execute(insert(WorkerRow), {"holder": worker, "held_until": time.time() + lease.LEASE_SECONDS})


def stop(connection: Connection, worker: str) -> None:
    long_dead = select(col(WorkerRow.holder)).where(col(WorkerRow.held_until) < time.time() - 3600)
    gone = [worker, *connection.scalars(long_dead.with_for_update(skip_locked=True))]
    connection.execute(delete(WorkerRow).where(col(WorkerRow.holder).in_(gone)))


def living(connection: Connection) -> set[str]:
    return {row.holder for row in connection.execute(select(WorkerRow)) if lease.is_held(row.holder, row.held_until)}
