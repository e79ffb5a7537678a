"""DBOS: it hands each turn to one worker by priority, gives a dead worker's turns to others, and keeps schedules.

A turn is a workflow with no steps, since the session's log is its checkpoint. Everything here blocks.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_error
from sqlalchemy.exc import SQLAlchemyError

from ...tools.common.text import one_line
from ..errors import StoreError
from ..scheduling.model import Goal
from ..scheduling.orders import MAX_PRIORITY
from ..store.database import Database

POLL_SECONDS = 0.25
# Stored workflows go by these names, and by a version that changes only if their arguments do.
_TURN, _FIRING, _VERSION = "aries.turn", "aries.schedule", "1"


class Queue:
    """A process can have only one."""

    def __init__(self, database: Database, worker: str, places: Sequence[str]) -> None:
        self._database, self._worker, self._names = database, worker, list(map(_queue_for, places))
        # DBOS's own would have none of the store's limits on a silent connection.
        self._engine = None if database.file else database.new_engine()

    def open(self, jobs: int, attend: Callable[[str, int], None], fire: Callable[[str, datetime], None]) -> None:
        @DBOS.workflow(name=_TURN, max_recovery_attempts=None)
        def turn(goal: str, number: int) -> None:
            attend(goal, number)

        @DBOS.workflow(name=_FIRING)
        def firing(when: datetime | str, schedule: str) -> None:
            fire(schedule, when if isinstance(when, datetime) else datetime.fromisoformat(when))

        self._firing = firing
        with _explained():
            config: DBOSConfig = {
                "name": "aries",
                "system_database_url": self._url(),
                "system_database_engine": self._engine,
                "application_version": _VERSION,
                "executor_id": self._worker,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 5,
                "scheduler_polling_interval_sec": 2,
                "log_level": "CRITICAL",
            }
            DBOS(config=config)
            DBOS.listen_queues(self._names)
            DBOS.launch()
            for name in self._names:
                DBOS.register_queue(name, worker_concurrency=jobs, polling_interval_sec=POLL_SECONDS)

    def close(self) -> None:
        DBOS.destroy(destroy_registry=True)
        if self._engine:
            self._engine.dispose()

    def offer(self, goals: Sequence[Goal], release_if_dead: Callable[[str], bool]) -> list[Goal]:
        """See that each goal's turn is queued, or with a living worker. Returns those whose turn came to nothing."""
        turns = {f"{goal.id}-{goal.turn}": goal for goal in goals}
        with _explained():
            known = DBOS.list_workflows(workflow_ids=list(turns), load_input=False, load_output=False) if turns else []
            queued = {workflow.workflow_id for workflow in known}
            for name in (fresh := [name for name in turns if name not in queued]):
                _enqueue(name, turns[name])
            holders = {workflow.executor_id or "" for workflow in known if workflow.status == "PENDING"}
            if dead := [holder for holder in holders if release_if_dead(holder)]:
                DBOS.recover_workflows(dead)
        if fresh or dead:
            self.wake()
        return [
            turns[workflow.workflow_id]
            for workflow in known
            if workflow.status not in ("PENDING", "ENQUEUED", "DELAYED")
        ]

    def wake(self) -> None:
        for name in self._names:
            DBOS.wake_queue(name)

    def keep_schedules(self, read: Callable[[], Collection[Goal]]) -> None:
        """The goals are read after the schedules, so that one which another worker has just made is not dropped."""
        with _explained():
            kept = {schedule["schedule_name"] for schedule in DBOS.list_schedules()}
            wanted = {goal.id: goal for goal in read()}
            for name in kept - wanted.keys():
                DBOS.delete_schedule(name)
            for goal in (wanted[name] for name in wanted.keys() - kept):
                DBOS.apply_schedules(
                    [
                        {
                            "schedule_name": goal.id,
                            "workflow_fn": self._firing,
                            "schedule": goal.cron,
                            "cron_timezone": goal.timezone,
                            "context": goal.id,
                        }
                    ]
                )

    def forget_old_turns(self) -> None:
        before = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        with _explained():
            old = DBOS.list_workflows(completed_before=before, limit=5000, load_input=False, load_output=False)
            DBOS.delete_workflows([workflow.workflow_id for workflow in old])

    def _url(self) -> str:
        """With SQLite it has a file of its own, which holds nothing that the goals do not."""
        if not self._database.file:
            return self._database.url.render_as_string(hide_password=False)
        file = self._database.file.with_name(f"{self._database.file.name}.queue")
        if not file.exists():
            file.touch(0o600)
        with closing(sqlite3.connect(file, timeout=30)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
        return self._database.url.set(database=str(file)).render_as_string()


def _queue_for(place: str) -> str:
    return f"goals {place}".rstrip()


def _enqueue(name: str, goal: Goal) -> None:
    options: EnqueueOptions = {
        "workflow_name": _TURN,
        "workflow_id": name,
        "queue_name": _queue_for(goal.place),
        "priority": MAX_PRIORITY + 1 - goal.priority,
    }
    if (wait := goal.due - time.time()) > 0:
        options["delay_seconds"] = wait
    DBOS.enqueue_workflow_with_options(options, goal.id, goal.turn)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (dbos_error.DBOSException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        raise StoreError(
            f"Cannot use the queue of goals ({one_line(str(getattr(error, 'orig', error)), 300)}). "
            "With SQLite it is the file that ends in .queue, which can be deleted while no worker runs."
        ) from None
