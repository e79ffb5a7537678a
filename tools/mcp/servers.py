"""The configured servers. None is started, and the SDK is not imported, until something of one is looked for."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.errors import ToolError
from ..common.text import one_line
from ..registry import Registry
from .settings import McpSettings, prefix_of

if TYPE_CHECKING:
    from .connection import McpConnection

# How long a server that did not start is left alone.
RETRY_SECONDS = 600


class Servers:
    """A connection to each server that has been used, and which of the registry's tools are its."""

    def __init__(
        self,
        settings: Mapping[str, McpSettings],
        project: Path,
        data_folder: Path,
        environment: Mapping[str, str],
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.settings, self._warn = settings, warn
        self._project, self._data_folder, self._environment = project, data_folder, environment
        self._connections: dict[str, McpConnection] = {}
        self._next_try: dict[str, float] = {}
        # The tools that each has listed last, and their names in the registry.
        self._listed: dict[str, object] = {}
        self._registered: dict[str, list[str]] = {}
        self._discovering = asyncio.Lock()

    def named_in(self, text: str) -> list[str]:
        return [name for name in self.settings if prefix_of(name) in text]

    async def connection(self, name: str) -> "McpConnection":
        """It connects when it is first asked for something. Raises ToolError if there is no such server."""
        if name not in self.settings:
            known = f"The servers are {', '.join(self.settings)}." if self.settings else "None is set up and trusted."
            raise ToolError(f"There is no MCP server {one_line(name, 40)!r}. {known}")
        if name not in self._connections:
            await asyncio.to_thread(_import_sdk)
        return self._connections.get(name) or self._connections.setdefault(name, self._new_connection(name))

    async def discover(self, registry: Registry, names: Sequence[str] | None = None) -> list[str]:
        """Bring the tools of these servers, or of all, up to date. Returns the failures that are new."""
        async with self._discovering:
            wanted = filter(self._is_due, self.settings if names is None else names)
            failures = await asyncio.gather(*(self._register(registry, name) for name in wanted))
        return list(filter(None, failures))

    def try_again(self) -> None:
        """Without waiting, for those that did not start."""
        self._next_try.clear()

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _new_connection(self, name: str) -> "McpConnection":
        from .connection import McpConnection
        from .link import McpServer

        server = McpServer(name, self.settings[name], self._project, self._data_folder, self._environment, self._warn)
        return McpConnection(server)

    def _is_due(self, name: str) -> bool:
        return time.monotonic() >= self._next_try.get(name, -math.inf)

    async def _register(self, registry: Registry, name: str) -> str:
        connection = await self.connection(name)
        from .connection import SignInNeededError, tools_of

        try:
            listed = await connection.tools()
        except ToolError as error:
            if not isinstance(error, SignInNeededError):  # That can be mended from another terminal at any moment.
                self._next_try[name] = time.monotonic() + RETRY_SECONDS
                self._warn(str(error))
            registry.absent[prefix_of(name)] = str(error)
            return str(error)
        if listed is not self._listed.get(name):
            registry.remove(self._registered.get(name, ()))
            self._registered[name], self._listed[name] = registry.add(tools_of(connection, listed)), listed
        registry.absent.pop(prefix_of(name), None)
        return ""


def _import_sdk() -> None:
    from . import connection  # noqa: F401
