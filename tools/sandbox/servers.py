"""The servers that a session's commands have started, as Aries's own tools reach them."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..common.addresses import Target
from ..common.errors import ToolError
from . import host
from .bubblewrap import Bubblewrap
from .sockets import Streams

START_SECONDS = 10
POLL_SECONDS = 0.1


class Servers:
    def __init__(self) -> None:
        # None unless commands have a network of their own.
        self.backend: Bubblewrap | None = None
        # For each command in the background, whether it is on that network.
        self._jobs: list[bool] = []

    @property
    def has_jobs(self) -> bool:
        return bool(self._jobs)

    @contextmanager
    def job(self, *, offline: bool) -> Iterator[None]:
        """Around a command in the background, which may be a server that is not up yet."""
        self._jobs.append(inside := offline and self.backend is not None)
        try:
            yield
        finally:
            self._jobs.remove(inside)

    def is_inside(self, target: Target) -> bool:
        """Whether `target` means a server in the sandbox: one that listens, or may soon on a free port. Blocks."""
        if not (self.backend and target.is_loopback) or target.port in self.backend.granted_ports:
            return False
        return target.port in self._ports(inside=True) or (
            any(self._jobs) and target.port not in self._ports(inside=False)
        )

    async def wait_for(self, target: Target) -> bool:
        """Give a server that is starting a little time. True if it came up meanwhile, inside or on the host."""
        deadline, waited = time.monotonic() + START_SECONDS, False
        while self._jobs and target.is_loopback and sys.platform == "linux" and time.monotonic() < deadline:
            if target.port in await asyncio.to_thread(lambda: self._ports(inside=True) | self._ports(inside=False)):
                return waited
            waited = True
            await asyncio.sleep(POLL_SECONDS)
        return False

    async def connect(self, target: Target) -> Streams:
        """Inside the sandbox, and never to the host. Raises ToolError."""
        # A server that is told `localhost` takes either family, and prints neither.
        addresses = [target.host] * (not target.host.endswith("localhost")) + ["127.0.0.1", "::1"]
        if self.backend and target.port not in self.backend.granted_ports:
            for address in dict.fromkeys(addresses):
                with suppress(OSError):
                    return await self.backend.connect(address, target.port)
        others = ", ".join(map(str, sorted(await asyncio.to_thread(self._ports, inside=True))[:10]))
        raise ToolError(
            f"Nothing answers on port {target.port} in the sandbox. The server may have stopped, or still be starting: "
            "read its output." + f" Ports in use there: {others}." * bool(others)
        )

    def _ports(self, *, inside: bool) -> set[int]:
        if not inside:
            return host.listening_ports()
        return self.backend.own_ports() if self.backend else set()
