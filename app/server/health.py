"""`GET /health`. Anybody may ask, so it gives states and never causes, and one look serves for a moment."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, Literal, TypeVar

from ...agents.config import Config
from ...agents.errors import AriesError, StoreError
from ...agents.loop.model_selector import ModelSelector
from ...agents.session.state import State
from ...agents.store.sessions import Store
from .records import ServedArchive
from .schemas import Dependencies, Health

FRESH_SECONDS = 1
PATIENCE_SECONDS = 5

T = TypeVar("T")
WorkerState = Literal["ok", "down", "absent"]


class _Probe(Generic[T]):
    """One look at a time, so that a dependency that hangs cannot make them pile up."""

    def __init__(self, look: Callable[[], Coroutine[Any, Any, T]]) -> None:
        self._look, self._ended = look, 0.0
        self.task: asyncio.Task[T | None] | None = None

    async def result(self) -> T | None:
        """None if the look fails, or takes too long."""
        if not self.task or (self.task.done() and time.monotonic() - self._ended > FRESH_SECONDS):
            self.task = asyncio.create_task(self._attempt())
        done, _ = await asyncio.wait([self.task], timeout=PATIENCE_SECONDS)
        return done.pop().result() if done else None

    async def _attempt(self) -> T | None:
        try:
            return await self._look()
        except (AriesError, OSError):
            return None
        finally:
            self._ended = time.monotonic()


class Monitor:
    def __init__(self, config: Config, archive: ServedArchive, *, needs_worker: bool) -> None:
        self._config, self._archive, self._needs_worker = config, archive, needs_worker
        self._store_probe, self._model_probe = _Probe(self._look_at_store), _Probe(self._look_at_model)
        self._inode = 0

    async def health(self) -> Health:
        worker, model = await asyncio.gather(self._store_probe.result(), self._model_probe.result())
        found = Dependencies(database="ok" if worker else "down", model=model or "down", worker=worker or "unchecked")
        if not worker:
            return Health(status="down", dependencies=found)
        return Health(status="degraded" if "down" in (found.model, worker) else "ok", dependencies=found)

    async def close(self) -> None:
        tasks = [task for task in (self._store_probe.task, self._model_probe.task) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _look_at_store(self) -> WorkerState:
        records = await self._archive.records()
        if file := records.store.database.file:
            # Connections that are open go on reading their cache, of a file that is damaged or even gone.
            inode = (await asyncio.to_thread(file.stat)).st_ino
            self._inode = self._inode or inode
            if inode != self._inode:
                raise StoreError("The database has been replaced. Start the server again.")
            await (await Store.open(self._config)).close()
        if await records.service.has_worker():
            return "ok"
        trees = await records.service.trees(self._config.project)
        is_needed = any(tree.status == "queued" or tree.goal.stage == "scheduled" for tree in trees)
        return "down" if is_needed or self._needs_worker else "absent"

    async def _look_at_model(self) -> Literal["ok", "unchecked"]:
        selector = ModelSelector(self._config)
        try:
            model = await selector.choose(State())
            if model.endpoint.protocol == "embedded" or not (model.local or model.endpoint.protocol == "ollama"):
                return "unchecked"
            await model.connect()
            await model.probe()
            selector.check_allowed(model)
            return "ok" if model.local else "unchecked"
        finally:
            await selector.close()
