"""A session's servers: each started on first use, replaced if it fails, and stopped when the session closes."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

from ..common.errors import ToolError
from ..common.threads import in_thread
from ..contract import ToolContext
from .servers import Place, Program, ServerError, installed
from .sources import Stamps, scan, stamps_of

if TYPE_CHECKING:
    from .client import Client

T = TypeVar("T")

MAX_SERVERS = 4
MAX_RESTARTS = 2


@dataclass
class _Slot:
    """The server of one place."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    client: "Client | None" = None
    greeting: asyncio.Task[None] | None = None
    # The libraries and settings that it started with.
    setup: Stamps = field(default_factory=dict)
    restarts: int = 0
    # By program: what became of it.
    failures: dict[str, str] = field(default_factory=dict)


class Pool:
    """One for a host, through `ToolContext.shared`."""

    def __init__(self) -> None:
        self._slots: dict[Place, _Slot] = {}
        self._tasks: set[asyncio.Task[Any]] | None = None

    def spawn(self, context: ToolContext, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """The host is given one job for all, since it takes a job that begins during a command for that command's."""
        if self._tasks is None:
            self._tasks = set()
            context.keep_running(_cancel_at_the_end(self._tasks))
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Its asker may have gone.
        return task

    def silence(self, place: Place) -> float:
        slot = self._slots.get(place)
        return slot.client.silence if slot and slot.client else 0

    async def programs(self, context: ToolContext, place: Place) -> list[Program]:
        """Those that are installed, may run, and have not failed."""
        confined = (await context.sandbox.status()).active
        found = await asyncio.to_thread(installed, place, context.project, context.environment, confined=confined)
        failed = self._slots[place].failures if place in self._slots else {}
        return [each for each in found if each.file not in failed]

    async def ask(self, context: ToolContext, place: Place, work: Callable[["Client"], Awaitable[T]]) -> T:
        """Do `work` with the first server that lasts. Raises ServerError once all have failed."""
        slot = self._slots.setdefault(place, _Slot())
        async with slot.turn:
            while True:
                client = await self._client(context, place, slot)
                try:
                    assert slot.greeting
                    await asyncio.shield(slot.greeting)
                    client.follow(await in_thread(lambda stop: scan(place, context.project, stop)))
                    return await work(client)
                except ServerError:
                    continue

    async def _client(self, context: ToolContext, place: Place, slot: _Slot) -> "Client":
        patterns = (*place.language.libraries, *place.language.settings)
        setup = await asyncio.to_thread(lambda: stamps_of(place.matching(patterns)))
        if client := slot.client:
            if not client.failure and setup == slot.setup:
                return client
            if client.has_exited and client.is_ready and slot.restarts < MAX_RESTARTS:
                slot.restarts += 1  # A command may have killed it along with something else.
            elif client.failure:
                slot.failures[client.program.file] = f"{client.program.server.name} stopped: {client.failure}"
            client.failure, slot.client = client.failure or "it is out of date", None
        if not (programs := await self.programs(context, place)):
            if slot.failures:
                raise ServerError("; ".join(slot.failures.values()))
            raise ToolError(_lack(place, confined=context.sandbox.is_confining))
        client = await in_thread(lambda stop: _new_client(context, programs[0], place, stop))
        if sum(bool(each.client) for each in self._slots.values()) >= MAX_SERVERS:
            raise ToolError(f"{MAX_SERVERS} language servers are running, which is the limit.")
        slot.client, slot.setup = client, setup
        self.spawn(context, client.live(context))
        slot.greeting = self.spawn(context, client.greet())
        return client


def _new_client(context: ToolContext, program: Program, place: Place, stop: Event) -> "Client":
    from .client import Client

    sections = {}
    if not context.sandbox.is_confining:  # The project's interpreter may not be asked where its libraries are.
        analysis = {"extraPaths": [str(each) for each in place.matching(place.language.libraries)]}
        sections = {"python": {"analysis": analysis}, "python.analysis": analysis}
    client = Client(program, place, sections)
    client.files = scan(place, context.project, stop)
    return client


def _lack(place: Place, *, confined: bool) -> str:
    names = ", ".join(each.name for each in place.language.servers if confined or not each.needs_sandbox)
    where = "installed" if confined else "installed that may run without the sandbox"
    return f"No language server for {place.language.name} is {where}{names and f' (tried: {names})'}. Use grep."


async def _cancel_at_the_end(tasks: set[asyncio.Task[Any]]) -> None:
    try:
        await asyncio.Future()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
