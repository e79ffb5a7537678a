"""Runs the loop as a task of its own and hands its events to whoever is iterating.

That is what lets a run be interrupted at any `await` and still log, and show, how it ended.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any

from .. import events as ev
from ..cancellation import uninterrupted
from ..errors import AriesError, StoreError, UsageError
from .loop import Loop


class Warming:
    """Work that saves the next run time. A run does not stop it, since that may cost Ollama its cache."""

    def __init__(self) -> None:
        self._key: object = None
        self._task: asyncio.Task[None] | None = None

    def start(self, key: object, work: Callable[[], Awaitable[None]]) -> None:
        """Once for each `key`. If it fails, the run will meet the same failure and report it."""

        async def quietly() -> None:
            with suppress(AriesError):
                await work()

        if key != self._key and (not self._task or self._task.done()):
            self._key, self._task = key, asyncio.create_task(quietly())

    async def stop(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])


class Driver:
    """Does one thing at a time: a run, or work between runs."""

    def __init__(self) -> None:
        # None marks each return of the loop.
        self._outbox: asyncio.Queue[ev.Event | None] = asyncio.Queue()
        self._work: tuple[Loop, asyncio.Task[None]] | None = None
        # Work between runs.
        self._between: asyncio.Task[None] | None = None
        self._cancellable = False
        self._interrupted = False

    @property
    def busy(self) -> bool:
        return self._between is not None or (self._work is not None and not self._work[1].done())

    def check_idle(self) -> None:
        if self.busy:
            raise UsageError("A run is under way. Wait for it, or interrupt it first.")

    def publish(self, event: ev.Event) -> None:
        self._outbox.put_nowait(event)

    def interrupt(self) -> None:
        self._interrupted = True
        if self._between:
            self._between.cancel()
        if self._work and self._cancellable:
            self._cancellable = False
            self._work[1].cancel()

    def pause(self) -> None:
        if self._work:
            self._work[0].pausing = True

    def forget_interrupt(self) -> None:
        self._interrupted = False

    async def run_between(self, work: Coroutine[Any, Any, None]) -> bool:
        """Do `work`, which is no run but can be interrupted like one. Returns whether it came to its end."""
        task = self._between = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            try:
                await uninterrupted(asyncio.wait([task]))
            finally:
                self._between, self._interrupted = None, False
        return not task.cancelled() and task.result() is None

    def take_events(self) -> list[ev.Event]:
        self.check_idle()
        waiting = (self._outbox.get_nowait() for _ in range(self._outbox.qsize()))
        return [event for event in waiting if event]

    async def drive(self, loop: Loop, opening: Sequence[ev.Event]) -> AsyncGenerator[ev.Event, None]:
        await self.stop()
        finished = False
        while not finished:
            task = asyncio.create_task(self._run(loop, opening))
            self._work, opening = (loop, task), ()
            try:
                while (event := await self._outbox.get()) is not None:
                    finished = isinstance(event, ev.RunFinished) or finished
                    yield event
            except BaseException:
                if self._work == (loop, task):
                    await uninterrupted(self.stop())
                raise
            self._work = None
            task.result()
            finished = finished or (loop.waiting and not self._interrupted)

    async def stop(self) -> None:
        """Wind up work whose events nobody is taking any more. A run that waits for an answer goes on waiting."""
        if self._between:
            self._between.cancel()
            await asyncio.wait([self._between])
        if self._work:
            loop, task = self._work
            if not loop.waiting or (loop.pausing and not task.done()):
                self.interrupt()
            await asyncio.wait([task])
            self._work, self._interrupted = None, False
            self._outbox = asyncio.Queue()

    async def _run(self, loop: Loop, opening: Sequence[ev.Event]) -> None:
        try:
            if opening:
                await loop.begin(opening)
            if not self._interrupted:
                self._cancellable = True
                try:
                    await loop.run()
                except asyncio.CancelledError:
                    self._interrupted = True
                self._cancellable = False
            if self._interrupted:
                await loop.finish("interrupted")
        except StoreError as error:
            loop.report_unsaved_end(str(error))
        finally:
            self._cancellable = False
            self._outbox.put_nowait(None)
