"""A session's sandbox: set up on first use, and gone when it closes."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol

from ...contract import ToolError
from ..process import Command, after_us, running
from .blame import explain
from .bubblewrap import Bubblewrap
from .caches import find_caches
from .layout import Layout
from .policy import Policy, UnavailableError
from .repository import Repository
from .scratch import Scratch
from .seatbelt import Seatbelt
from .view import View


@dataclass(frozen=True)
class Status:
    active: bool
    # What confines commands; or why nothing does, and what mends that.
    detail: str


class Launch(Protocol):
    """A command that is ready to run."""

    @property
    def escapes(self) -> bool:
        """Whether it runs outside a sandbox that other commands run in."""

    def start(self) -> AbstractAsyncContextManager[Command]:
        """Leaving the block ends the command and everything that it started."""

    async def explain(self, output: str) -> str:
        """After a failure: advice if the sandbox was the cause, else nothing."""


@dataclass(frozen=True)
class _Confinement:
    policy: Policy
    backend: Bubblewrap | Seatbelt
    layout: Layout


class Sandbox:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._opening: asyncio.Task[Status] | None = None
        self._confinement: _Confinement | None = None
        self._resources = AsyncExitStack()

    async def status(self) -> Status:
        self._opening = self._opening or asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def prepare(self, command: str, *, online: bool, confined: bool = True) -> Launch:
        status = await self.status()
        if not (confined and self._confinement):
            return _Plain(command, self._policy, escapes=status.active)
        view, repository = await asyncio.to_thread(self._confinement.layout.view)
        return _Confined(command, online, view, repository, self._confinement)

    async def close(self) -> None:
        if self._opening:
            await asyncio.wait([self._opening])
        await self._resources.aclose()
        self._opening = self._confinement = None

    async def _open(self) -> Status:
        if self._policy.enabled is False:
            return Status(False, "It is switched off. Set `enabled = true` under [sandbox] in the settings.")
        if sys.platform not in ("linux", "darwin"):
            return Status(False, "There is none for this system.")
        if sys.platform == "darwin" and not self._policy.enabled:
            return Status(False, "It is untested on macOS. To try it, set `enabled = true` under [sandbox].")
        try:
            self._confinement = await self._confine()
        except (UnavailableError, OSError) as error:
            await self._resources.aclose()
            return Status(False, str(error) if isinstance(error, UnavailableError) else f"It did not start: {error}.")
        return Status(True, self._confinement.backend.name)

    async def _confine(self) -> _Confinement:
        policy = await asyncio.to_thread(self._policy.resolved)
        scratch = await asyncio.to_thread(Scratch.create, policy)
        janitor = await after_us(scratch.removal)
        self._resources.push_async_callback(_set_off, janitor)
        caches = await asyncio.to_thread(find_caches, policy, scratch)
        backend = Seatbelt(policy) if sys.platform == "darwin" else await asyncio.to_thread(Bubblewrap, policy, caches)
        self._resources.push_async_callback(backend.close)
        await backend.open()
        layout = await asyncio.to_thread(Layout, policy, scratch, caches, mounts=backend.mounts, layers=backend.layers)
        return _Confinement(policy, backend, layout)


async def _set_off(janitor: asyncio.subprocess.Process) -> None:
    assert janitor.stdin
    janitor.stdin.close()
    await janitor.wait()


@dataclass(frozen=True)
class _Plain:
    command: str
    policy: Policy
    escapes: bool

    def start(self) -> AbstractAsyncContextManager[Command]:
        return running(self.command, self.policy.project, self.policy.environment)

    async def explain(self, output: str) -> str:
        return ""


@dataclass(frozen=True)
class _Confined:
    command: str
    online: bool
    view: View
    repository: Repository | None
    confinement: _Confinement
    escapes = False

    @asynccontextmanager
    async def start(self) -> AsyncIterator[Command]:
        try:
            async with self.confinement.backend.run(self.command, self.view, online=self.online) as process:
                yield process
        except UnavailableError as error:
            raise ToolError(f"The sandbox stopped working, so nothing ran: {error}") from None
        finally:
            if self.repository:
                await asyncio.to_thread(self.repository.remove_redirection)

    async def explain(self, output: str) -> str:
        ports = await asyncio.to_thread(self.confinement.backend.ports_out_of_reach, online=self.online)
        policy = self.confinement.policy
        return await asyncio.to_thread(
            explain, self.command, output, self.view, policy, online=self.online, ports=ports
        )
