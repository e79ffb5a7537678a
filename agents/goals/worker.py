"""A worker: it offers the goals that can advance to the queue, and runs the turns that the queue gives it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection
from sqlmodel import col

from ...tools.common.locks import FolderLock
from ...tools.common.text import one_line
from ..config import Config
from ..errors import AriesError, StoreError
from ..notices.courier import Courier
from ..providers.catalog import endpoint_of, full_name
from ..scheduling import rows, stages
from ..scheduling.model import Goal, new_id, this_machine
from ..scheduling.orders import next_time
from ..scheduling.tables import GoalRow
from ..store import lease
from ..store.sessions import Store, release_for
from ..workspace.folder import dream_marker
from .dispatch import attend
from .queue import Queue
from .service import GoalService
from .turn import RETRY_SECONDS, GoalTurn

POLL_SECONDS = 0.3
CHORES_SECONDS = 2
NOTICES_SECONDS = 1
# How long a step in hand may take to end, once the worker has been told to stop.
GRACE_SECONDS = 5
BEAT_SECONDS = 5
# A worker that cannot renew its lease stops its turns this long before another may take them over.
MARGIN_SECONDS = 20
CLOUD_JOBS = 4
MAX_OFFERED = 200


class Worker:
    _store: Store
    _queue: Queue

    def __init__(self, config: Config, tell: Callable[[str], None]) -> None:
        self._config, self._tell, self._name = config, tell, lease.new_holder()
        self._jobs = config.settings.goals.jobs or _default_jobs(config)
        self._slots = asyncio.Semaphore(self._jobs)
        self._turns: dict[GoalTurn, asyncio.Task[None]] = {}
        self._wake, self._stopping, self._dreaming = asyncio.Event(), False, False
        self._places, self._last_warning, self._is_cut_off = [""], "", False
        self._lapse: asyncio.TimerHandle | None = None

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    async def run(self, *, until_idle: bool = False) -> None:
        loop = asyncio.get_running_loop()

        def take_turn(goal: str, number: int) -> None:
            asyncio.run_coroutine_threadsafe(self._take_turn(goal, number), loop).result()

        async with await Store.open(self._config) as self._store:
            if not self._store.database.file:
                shared = self._config.settings.goals.shared
                self._places = [this_machine(), *([str(Path(shared))] if shared else [])]
            self._queue = Queue(self._store.database, self._name, self._places)
            await self._renew(self._store)
            self._dreaming = FolderLock(dream_marker(self._config), shared=True).is_taken()
            beating = asyncio.create_task(self._beat())
            courier = Courier(self._config, self._store, lambda words: self._tell(f"warning: {words}"))
            carrying = asyncio.create_task(self._carry(courier, finishing := asyncio.Event()))
            try:
                await asyncio.to_thread(self._queue.open, self._jobs, take_turn, self._fire)
                await self._poll_until_stopped(until_idle)
                finishing.set()
                if not self._stopping:
                    await carrying
            finally:
                await self._stop_turns()
                carrying.cancel()
                await courier.aclose()
                beating.cancel()
                await asyncio.wait([beating])
                if self._lapse:
                    self._lapse.cancel()
                await asyncio.to_thread(self._queue.close)
                with suppress(StoreError):
                    await self._store.write(lambda connection: rows.remove_worker(connection, self._name))

    async def _poll_until_stopped(self, until_idle: bool) -> None:
        chores_due = tidying_due = 0.0
        while not self._stopping:
            self._wake.clear()
            try:
                if (now := time.monotonic()) >= chores_due:
                    chores_due = now + CHORES_SECONDS
                    await GoalService(self._store).expire()
                    await asyncio.to_thread(self._catch_up)
                    await asyncio.to_thread(self._queue.keep_schedules, self._scheduled)
                if now >= tidying_due:
                    tidying_due = now + 3600
                    await asyncio.to_thread(self._queue.forget_old_turns)
                if not await self._poll() and until_idle:
                    return
                self._last_warning = ""
            except StoreError as error:
                if until_idle:
                    raise
                self._warn(error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)

    async def _poll(self) -> bool:
        """Returns whether any goal is advancing, here or elsewhere, or is about to."""
        self._dreaming = FolderLock(dream_marker(self._config), shared=True).is_taken()
        active = await self._store.read(self._active)
        for turn, task in self._turns.items():
            goal = next((goal for goal in active if goal.id == turn.goal.id), turn.goal)
            if goal.cancelled and not (turn.is_winding_up or task.cancelling()):
                task.cancel()
            elif goal.paused or self._dreaming:
                turn.pause()
        for goal in await asyncio.to_thread(self._queue.offer, active, self._release_if_dead):
            await self._store.write(lambda connection, goal=goal: _queue_again(connection, goal))  # type: ignore[misc]
        return bool(self._turns) or any(goal.due < time.time() + RETRY_SECONDS / 2 for goal in active)

    def _active(self, connection: Connection) -> list[Goal]:
        here, stage = col(GoalRow.place).in_(self._places), col(GoalRow.stage)
        queued = rows.most_urgent(connection, here, stage == "queued", ~col(GoalRow.paused), limit=MAX_OFFERED)
        return [*queued, *rows.goals(connection, here, stage == "running")]

    async def _take_turn(self, goal: str, number: int) -> None:
        try:
            async with self._slots:
                while (self._dreaming or self._is_cut_off) and not self._stopping:  # noqa: ASYNC110 - A dream is another process's lock.
                    await asyncio.sleep(POLL_SECONDS)
                if not self._stopping and (turn := await GoalTurn.take(self._store, goal, number, self._name)):
                    await self._run_turn(turn)
        except AriesError as error:
            self._warn(error)
        self._wake.set()

    async def _run_turn(self, turn: GoalTurn) -> None:
        task = self._turns[turn] = asyncio.create_task(attend(turn, self._config.environment))
        if not turn.goal.task:
            self._tell(f"{turn.goal.id}  running  {one_line(turn.goal.text, 70)}")
        try:
            await asyncio.wait([task])
        finally:
            del self._turns[turn]
        if not task.cancelled() and task.result() is None and not turn.goal.task:
            self._tell(f"{turn.goal.id}  {turn.tree.word}  {one_line(turn.tree.detail, 300)}".rstrip())

    async def _stop_turns(self) -> None:
        self._stopping = True
        deadline = time.monotonic() + GRACE_SECONDS
        while self._turns:
            for turn, task in self._turns.items():
                if time.monotonic() > deadline and not task.cancelling():
                    task.cancel()
                else:
                    turn.pause()
            await asyncio.sleep(0.05)
        if self._dreaming:
            await asyncio.sleep(POLL_SECONDS)

    async def _carry(self, courier: Courier, finishing: asyncio.Event) -> None:
        while not finishing.is_set():
            with suppress(StoreError):  # The next poll reports it.
                await courier.look()
            with suppress(TimeoutError):
                await asyncio.wait_for(finishing.wait(), NOTICES_SECONDS)
        await courier.flush()

    async def _beat(self) -> None:
        """On a thread of its own, since the turns' may be waiting for a row that a cut-off worker has locked."""
        async with Store(self._store.database) as store:
            while True:
                due = time.monotonic() + BEAT_SECONDS
                with suppress(StoreError):  # The next poll reports it.
                    await self._renew(store)
                await asyncio.sleep(due - time.monotonic())

    async def _renew(self, store: Store) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + lease.LEASE_SECONDS - MARGIN_SECONDS
        await store.write(lambda connection: rows.renew_worker(connection, self._name))
        if self._is_cut_off and loop.time() > deadline - BEAT_SECONDS:
            return  # It took so long that the lease is nearly over again.
        if self._lapse:
            self._lapse.cancel()
        if self._is_cut_off:
            self._tell("The database answers again.")
        self._is_cut_off = False
        if not store.database.file:  # No link can fail between a worker and a file.
            self._lapse = loop.call_at(deadline, self._give_up_turns)

    def _give_up_turns(self) -> None:
        """Or their commands would run on, and keep their projects locked, beside the worker that takes them over."""
        self._is_cut_off = True
        self._tell("warning: The database does not answer, so this worker stops its goals and leaves them to others.")
        for task in self._turns.values():
            if not task.cancelling():
                task.cancel()

    def _release_if_dead(self, worker: str) -> bool:
        """Its goals' sessions, whose own leases would keep another machine waiting."""
        if worker == self._name:
            return False
        with self._store.database.reading() as connection:
            if worker in rows.living_workers(connection):
                return False
        with self._store.database.writing() as connection:
            running = rows.goals(connection, col(GoalRow.stage) == "running")
            release_for(connection, worker, [goal.session for goal in running if goal.worker == worker])
        return True

    def _scheduled(self) -> list[Goal]:
        with self._store.database.reading() as connection:
            return rows.goals(connection, col(GoalRow.stage) == "scheduled", ~col(GoalRow.paused))

    def _fire(self, schedule: str, when: datetime) -> None:
        with self._store.database.writing() as connection:
            fire_schedule(connection, schedule, max(when, datetime.now(UTC)))

    def _catch_up(self) -> None:
        """With the times that came while no worker ran, or in a sleep, which stops the queue's timers."""
        for goal in self._scheduled():
            if next_time(goal) <= time.time():
                self._fire(goal.id, datetime.now(UTC))

    def _warn(self, error: AriesError) -> None:
        if str(error) != self._last_warning:
            self._last_warning = str(error)
            self._tell(f"warning: {error}")


def _queue_again(connection: Connection, seen: Goal) -> None:
    """If it is still in the turn that has ended, a worker was stopping or could not save."""
    with rows.changing(connection, seen.id) as tree:
        goal = tree[seen.id].goal
        if goal.turn == seen.turn and goal.stage in ("queued", "running"):
            stages.queue(goal, goal.note, wait=5 if goal.stage == "running" else 0)


def _default_jobs(config: Config) -> int:
    """Two runs on one local model would each push the other's prompt out of its cache."""
    with suppress(AriesError):
        provider = full_name(config.settings.model or "ollama/any", config).partition("/")[0]
        return 1 if endpoint_of(provider, config).local else CLOUD_JOBS
    return 1


def fire_schedule(connection: Connection, schedule: str, now: datetime) -> None:
    """Queue one run if a time has come, however many were missed; but none while the last run is open."""
    if not rows.goals(connection, col(GoalRow.id) == schedule):
        return
    with rows.changing(connection, schedule) as tree:
        template = tree.goal
        if template.stage != "scheduled" or template.paused or next_time(template) > now.timestamp():
            return
        template.fired, name = now.timestamp(), new_id()
        is_open = col(GoalRow.stage).in_(("queued", "running", "asking", "split"))
        if all(
            goal.schedule != schedule
            for goal in rows.goals(connection, is_open, col(GoalRow.project) == template.project)
        ):
            own = {"id": name, "root": name, "session": name, "created": template.fired, "stage": "queued"}
            rows.add(connection, template.model_copy(update=own | {"cron": "", "schedule": schedule}))
