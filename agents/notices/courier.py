"""Carries notices to the user. The app and every worker have one, and the database keeps them from doubling any."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..config import Config, load_config
from ..errors import AriesError, StoreError
from ..observers.logfile import report_bug
from ..providers.catalog import secrets_of
from ..redaction import Redactor
from ..store import lease
from ..store.sessions import Store
from . import outbox, reminders
from .channels import channels_of
from .outbox import APP, UNROUTED, Delivery

_ALARMS = "alarms"


class Courier:
    """Only the app's has `show`. Each channel has a job of its own, so that a slow one holds up no other."""

    def __init__(
        self,
        config: Config,
        store: Store,
        warn: Callable[[str], None],
        show: Callable[[Delivery], Awaitable[None]] | None = None,
    ) -> None:
        self._config, self._store, self._tell, self._show = config, store, warn, show
        self._name, self._alarms = lease.new_holder(), reminders.Alarms(config, store)
        self._jobs: dict[str, asyncio.Task[None]] = {}
        # Not the loop's own threads, which the store needs.
        self._senders = ThreadPoolExecutor(32, "notices")
        self._warned: set[str] = set()
        self._has_started = False

    async def look(self) -> None:
        """Start on whatever is due by the wall clock, which a sleep does not hold back. Raises StoreError."""
        try:
            channels, has_stale_alarms = await asyncio.to_thread(self._look)
        except StoreError:
            raise
        except Exception as error:  # Or a worker would run on, and never deliver again.
            await self._report(error)
            return
        if has_stale_alarms:
            self._start(_ALARMS, self._ring)
        for channel in channels - {APP}:
            self._start(channel, partial(self._empty, channel))
        if self._show and APP in channels:
            self._start(APP, partial(self._show_all, self._show))

    async def flush(self) -> None:
        """Give all that is due one try: an alarm is posted in the first round, and sent in the second."""
        for _ in range(2):
            await self._finish_jobs()
            await self.look()
        await self._finish_jobs()

    async def aclose(self) -> None:
        """A message that is being sent is finished and noted by its thread."""
        for job in self._jobs.values():
            job.cancel()
        await self._finish_jobs()
        self._senders.shutdown(wait=False, cancel_futures=True)

    def _look(self) -> tuple[set[str], bool]:
        database = self._store.database
        with database.reading() as connection:
            has_task, channels = reminders.has_due_task(connection), outbox.due_channels(connection)
        if has_task or not self._has_started:
            with database.writing() as connection:
                reminders.post_due_tasks(connection, self._config.folder)
                if not self._has_started:
                    outbox.restart(connection)
                channels = outbox.due_channels(connection)
            self._has_started = True
        if UNROUTED in channels:
            while delivery := self._claim(UNROUTED):
                self._route(delivery)
            with database.reading() as connection:
                channels = outbox.due_channels(connection)
        return channels - {UNROUTED}, self._alarms.is_stale()

    def _route(self, delivery: Delivery) -> None:
        channels = channels_of(self._settings_for(delivery))
        with self._store.database.writing() as connection:
            outbox.route(connection, delivery, channels)

    def _settings_for(self, delivery: Delivery) -> Config:
        """As they are now, so that a new address needs no restart, and a project that lost its trust has none."""
        for folder in (Path(delivery.folder), self._config.user_folder):
            with suppress(AriesError, OSError):
                return load_config(folder, environment=self._config.environment)
        return self._config

    def _claim(self, channel: str) -> Delivery | None:
        with self._store.database.writing() as connection:
            while delivery := outbox.claim(connection, channel, self._name):
                if not reminders.is_outdated(connection, delivery.notice):
                    return delivery
                outbox.withdraw(connection, delivery.notice)
        return None

    def _settle(self, delivery: Delivery, *, arrived: bool) -> None:
        with self._store.database.writing() as connection:
            outbox.settle(connection, delivery, arrived=arrived)

    def _send_next(self, channel: str) -> str | None:
        """Why it failed, if it did. None if nothing is due."""
        if not (delivery := self._claim(channel)):
            return None
        config = self._settings_for(delivery)
        masked, send = Redactor(secrets_of(config)).quickly, channels_of(config).get(channel)
        # Without the channel it waits, since another machine's worker may have it.
        fault = send(masked(delivery.title), masked(delivery.body)) if send else ""
        self._settle(delivery, arrived=bool(send) and not fault)
        return fault

    async def _empty(self, channel: str) -> None:
        loop = asyncio.get_running_loop()
        while (fault := await loop.run_in_executor(self._senders, self._send_next, channel)) is not None:
            if fault:
                self._warn(f"A notice was not delivered: {fault}. It will be tried again.")
                return

    async def _show_all(self, show: Callable[[Delivery], Awaitable[None]]) -> None:
        while delivery := await asyncio.to_thread(self._claim, APP):
            await show(delivery)
            await asyncio.to_thread(self._settle, delivery, arrived=True)

    async def _ring(self) -> None:
        for fault in await self._alarms.ring():
            self._warn(f"Alarms may be missed. {fault}")

    def _start(self, name: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def job() -> None:
            try:
                await work()
            except StoreError as error:
                self._warn(str(error))
            except Exception as error:
                await self._report(error)

        if name not in self._jobs or self._jobs[name].done():
            self._jobs[name] = asyncio.create_task(job())

    async def _finish_jobs(self) -> None:
        if self._jobs:
            await asyncio.wait(self._jobs.values())

    async def _report(self, error: Exception) -> None:
        if repr(error) not in self._warned:
            self._warned.add(repr(error))
            self._warn(await asyncio.to_thread(report_bug, error, self._config))

    def _warn(self, words: str) -> None:
        if words not in self._warned:
            self._warned.add(words)
            self._tell(words)
