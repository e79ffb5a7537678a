"""Work that saves the next run time. A run does not stop it, since that may cost Ollama its cache."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..errors import AriesError


class Warming:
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
