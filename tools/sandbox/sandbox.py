"""A session's sandbox: set up on first use, and gone when it closes."""

import asyncio
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from ..common.errors import ToolError
from ..common.secret_files import HOME_SECRETS
from .bubblewrap import Bubblewrap
from .diagnosis import explain
from .layout import Layout
from .policy import Enclosure, Policy, UnavailableError
from .process import UNATTENDED, Command, running
from .repository import GitPaths
from .scratch import Scratch, find_caches, removed_afterwards, temporary_folder
from .seatbelt import Seatbelt
from .servers import Servers
from .view import View

_PIPEFAIL = "set -o pipefail; "


@dataclass(frozen=True)
class Status:
    """Whether commands are confined."""

    active: bool
    # What confines commands; or why nothing does, and what mends that.
    detail: str


class Launch(Protocol):
    """A command that is ready to run."""

    @property
    def escapes(self) -> bool:
        """Whether it runs outside a sandbox that other commands run in."""

    def start(self, descriptors: Sequence[int] = ()) -> AbstractAsyncContextManager[Command]:
        """It inherits `descriptors`. Leaving the block ends the command and everything that it started."""

    async def explain(self, output: str) -> str:
        """After a failure: advice if the sandbox was the cause, else nothing."""


@dataclass(frozen=True)
class _Confinement:
    policy: Policy
    backend: Bubblewrap | Seatbelt
    layout: Layout
    scratch: Scratch


class Sandbox:
    """Prepares commands to run confined, or plainly where there can be no confinement."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._opening: asyncio.Task[Status] | None = None
        self._confinement: _Confinement | None = None
        self._resources = AsyncExitStack()
        self.servers = Servers()

    async def status(self) -> Status:
        self._opening = self._opening or asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def prepare(
        self, command: str, *, online: bool, confined: bool = True, folder: Path | None = None, pipefail: bool = True
    ) -> Launch:
        """It starts in `folder`, or else in the project. `pipefail` suits a check, of which only the exit is read."""
        command = _PIPEFAIL * pipefail + command
        status, folder = await self.status(), folder or self._policy.project
        if not (confined and self._confinement):
            return _Plain(command, folder, {**self._policy.environment, **UNATTENDED}, escapes=status.active)
        view, repository = await asyncio.to_thread(self._confinement.layout.view)
        view.variables["PWD"] = str(folder)
        return _Confined(command, online, view, repository, self._confinement)

    async def prepare_in(
        self, enclosure: Enclosure, command: str, variables: Mapping[str, str], *, online: bool
    ) -> Launch:
        """With no sandbox, nothing holds the command to its enclosure, which must then be a copy."""
        command = _PIPEFAIL + command
        await self.status()
        if not self._confinement:
            if enclosure.is_overlay:
                raise ToolError("The sandbox has closed, so nothing ran.")
            return _Plain(command, enclosure.root, {**enclosure.environment, **UNATTENDED, **variables}, escapes=False)
        backend = self._confinement.backend
        sockets = await asyncio.to_thread(backend.listening_sockets) if isinstance(backend, Bubblewrap) else set()
        view = await asyncio.to_thread(self._confinement.layout.enclosed_view, enclosure, variables, sockets)
        alone = enclosure.is_apart and not online and not await self.has_servers()
        return _Confined(command, online, view, None, self._confinement, alone)

    async def scratch_folder(self) -> Path:
        """Where to make an enclosure's folder."""
        await self.status()
        if self._confinement:
            return self._confinement.scratch.root
        return await asyncio.to_thread(temporary_folder, self._policy)

    async def can_mount(self) -> bool:
        await self.status()
        return bool(self._confinement and self._confinement.backend.mounts)

    async def has_shared_files(self) -> bool:
        """Whether the session's commands have left anything in their /tmp."""
        if not self._confinement:
            return False
        folder = self._confinement.scratch.root / "shared"
        return await asyncio.to_thread(lambda: any(path.is_file() for path in folder.rglob("*")))

    async def has_servers(self) -> bool:
        """Whether anything listens on the network that the session's commands have to themselves."""
        backend = self._confinement and self._confinement.backend
        return isinstance(backend, Bubblewrap) and await asyncio.to_thread(backend.has_servers)

    @property
    def is_confining(self) -> bool:
        """False as well until it has been opened."""
        return self._confinement is not None

    @property
    def hidden(self) -> tuple[Path, ...]:
        """The host's own folders and the user's secret ones, of which no copy may be made."""
        return (*self._policy.hidden, *(self._policy.user_folder / name for name in HOME_SECRETS))

    async def close(self) -> None:
        if self._opening:
            await asyncio.wait([self._opening])
        await self._resources.aclose()
        self._opening = self._confinement = self.servers.backend = None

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
        await self._resources.enter_async_context(removed_afterwards(scratch.root))
        caches = await asyncio.to_thread(find_caches, policy, scratch)
        backend = Seatbelt(policy) if sys.platform == "darwin" else await asyncio.to_thread(Bubblewrap, policy, caches)
        self._resources.push_async_callback(backend.close)
        await backend.open()
        layout = await asyncio.to_thread(Layout, policy, scratch, caches, mounts=backend.mounts, layers=backend.layers)
        self.servers.backend = backend if isinstance(backend, Bubblewrap) else None
        return _Confinement(policy, backend, layout, scratch)


@dataclass(frozen=True)
class _Plain:
    command: str
    folder: Path
    environment: Mapping[str, str]
    escapes: bool

    def start(self, descriptors: Sequence[int] = ()) -> AbstractAsyncContextManager[Command]:
        return running(self.command, self.folder, self.environment, descriptors=descriptors)

    async def explain(self, output: str) -> str:
        return ""


@dataclass(frozen=True)
class _Confined:
    command: str
    online: bool
    view: View
    repository: GitPaths | None
    confinement: _Confinement
    alone: bool = False
    escapes = False

    @asynccontextmanager
    async def start(self, descriptors: Sequence[int] = ()) -> AsyncIterator[Command]:
        run = partial(self.confinement.backend.run, online=self.online, alone=self.alone, descriptors=descriptors)
        try:
            async with run(self.command, self.view) as process:
                yield process
        except UnavailableError as error:
            raise ToolError(f"The sandbox stopped working, so nothing ran: {error}") from None
        finally:
            if self.repository:
                await asyncio.to_thread(self.repository.remove_redirection)

    async def explain(self, output: str) -> str:
        ports = partial(self.confinement.backend.ports_out_of_reach, online=self.online)
        policy = self.confinement.policy
        return await asyncio.to_thread(
            explain, self.command, output, self.view, policy, online=self.online, ports=ports
        )
