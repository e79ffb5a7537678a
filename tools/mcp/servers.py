"""The configured servers. None is started, and the SDK is not imported, until one of its tools is looked for."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..contract import ToolError
from ..registry import Registry
from .settings import McpSettings

if TYPE_CHECKING:
    from .connection import Connection

# How long a server that did not start is left alone.
RETRY_SECONDS = 600


def prefix_of(server: str) -> str:
    return f"mcp__{server.replace('.', '-')}__"


class Servers:
    def __init__(self, settings: Mapping[str, McpSettings], project: Path, environment: Mapping[str, str]) -> None:
        self._settings, self._project, self._environment = settings, project, environment
        self._connections: dict[str, Connection] = {}
        self._next_try: dict[str, float] = {}
        self._discovering = asyncio.Lock()

    def named_in(self, text: str) -> list[str]:
        return [name for name in self._settings if prefix_of(name) in text]

    async def discover(self, registry: Registry, names: Sequence[str] | None = None) -> list[str]:
        """Add the tools of these servers, or of all. Returns the failures, each of which is reported once."""
        async with self._discovering:
            wanted = [name for name in (self._settings if names is None else names) if self._is_due(name)]
            if wanted:
                await asyncio.to_thread(import_module, ".foreign", __package__)
            failures = await asyncio.gather(*(self._add(registry, name) for name in wanted))
        return list(filter(None, failures))

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _is_due(self, name: str) -> bool:
        return time.monotonic() >= self._next_try.get(name, -math.inf)

    async def _add(self, registry: Registry, name: str) -> str:
        from .connection import Connection
        from .foreign import tools_of

        if name not in self._connections:
            self._connections[name] = Connection(name, self._settings[name], self._project, self._environment)
        try:
            registry.add(tools_of(self._connections[name], await self._connections[name].list_tools()))
        except ToolError as error:
            self._next_try[name], registry.absent[prefix_of(name)] = time.monotonic() + RETRY_SECONDS, str(error)
            return str(error)
        self._next_try[name] = math.inf
        registry.absent.pop(prefix_of(name), None)
        return ""
