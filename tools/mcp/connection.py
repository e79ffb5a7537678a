"""The link to one server. It is made again after the server has died, but no call is ever repeated."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ..addresses import target_or_none
from ..contract import ToolError
from ..text import one_line
from ..transport import certificates, proxy_for
from . import limits
from .settings import McpSettings

T = TypeVar("T")

MAX_TOOLS = 1000

for _library in ("mcp", "client"):  # Their tracebacks would be printed over the screen.
    logging.getLogger(_library).addHandler(logging.NullHandler())


class RefusedError(ToolError):
    """The server's own answer, in its own words."""


class Connection:
    def __init__(self, name: str, settings: McpSettings, project: Path, environment: Mapping[str, str]) -> None:
        self.name, self.label = name, f"the MCP server {name}"
        self._settings, self._project, self._environment = settings, project, environment
        # The SDK's scopes must be left by the task that entered them, so one task holds them throughout.
        self._holder: asyncio.Task[None] | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._client: Client | None = None
        self._log = limits.LogEnd()
        self._failure, self._status, self._excess = "", 0, ""

    async def list_tools(self) -> list[types.Tool]:
        async def listing(client: Client) -> list[types.Tool]:
            page = await client.list_tools()
            tools = list(page.tools)
            while page.next_cursor and page.tools and len(tools) < MAX_TOOLS:
                page = await client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            return tools[:MAX_TOOLS]

        try:
            return await self._use(listing, self._settings.start_timeout, "")
        except RefusedError as error:
            raise ToolError(f"The MCP server {self.name} would not list its tools: {one_line(str(error))}") from None

    async def call(self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]) -> types.CallToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            show(one_line(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}")))

        return await self._use(
            lambda client: client.call_tool(tool, arguments, progress_callback=report),
            self._settings.timeout,
            " Whether the call took effect is unknown. The next call connects afresh.",
        )

    async def close(self) -> None:
        self._drop()
        await asyncio.gather(*self._ending, return_exceptions=True)

    async def _use(self, work: Callable[[Client], Awaitable[T]], seconds: float, consequence: str) -> T:
        client = await self._connected()
        try:
            async with asyncio.timeout(seconds):
                return await work(client)
        except TimeoutError:
            trouble = f"did not answer within {seconds:g} s"
        except ConnectionClosedError:
            trouble = self._excess or f"stopped{self._last_words()}"
        except MCPError as error:
            if not self._excess:
                raise RefusedError(str(error)) from None
            trouble = self._excess
        except Exception as error:
            trouble = self._excess or f"broke the protocol ({_cause(error)})"
        self._drop()
        raise ToolError(f"The MCP server {self.name} {trouble}.{consequence}")

    async def _connected(self) -> Client:
        if self._client and self._holder and not self._holder.done():
            return self._client
        self._drop()
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(ready))
        seconds = self._settings.start_timeout
        either: list[asyncio.Future[Any]] = [ready, self._holder]
        await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            why = self._failure if self._holder.done() else f"it gave no answer within {seconds:g} s"
            why = f"it {self._excess}" if self._excess else why
            self._drop()
            raise ToolError(
                f"The MCP server {self.name} did not start: {why}. Check [mcp.{self.name}] in the settings."
            )
        self._client = ready.result()
        return self._client

    def _drop(self) -> None:
        if self._holder:
            self._holder.cancel()
            self._ending.add(self._holder)
        self._holder = self._client = None

    async def _hold(self, ready: "asyncio.Future[Client]") -> None:
        self._log, self._status, self._excess = limits.LogEnd(), 0, ""
        limits.on_excess.set(self._note_excess)
        with self._log.opened() as errors:
            try:
                async with AsyncExitStack() as stack:
                    client = Client(await self._transport(stack, errors), validate_tool_results=False, cache=None)
                    ready.set_result(await stack.enter_async_context(client))
                    await asyncio.Event().wait()
            except Exception as error:
                self._failure = _cause(error) + self._last_words()

    def _last_words(self) -> str:
        if self._status >= 400:
            return f" (HTTP {self._status})"
        said = one_line(self._log.last_line(), 200)
        return f", and it said: {said}" if said else ""

    def _note_excess(self) -> None:
        self._excess = f"sent a message over the limit of {limits.MAX_MESSAGE_BYTES:,} bytes"

    async def _note_status(self, response: httpx2.Response) -> None:
        self._status = response.status_code

    async def _transport(self, stack: AsyncExitStack, errors: int) -> Any:
        settings = self._settings
        if not settings.url:
            basics = {name: self._environment[name] for name in ("PATH", "HOME", "LANG") if name in self._environment}
            home = self._environment.get("HOME") or str(Path.home())
            command, folder = (re.sub("^~(?=/|$)", lambda _: home, each) for each in (settings.command, settings.cwd))
            server = StdioServerParameters(
                command=command,
                args=list(settings.args),
                env=basics | self._filled(settings.env),
                cwd=self._project / folder,
                encoding=limits.ENCODING,
            )
            return stdio_client(server, errors)  # type: ignore[arg-type]
        target = target_or_none(settings.url)
        http = httpx2.AsyncClient(
            headers=self._filled(settings.headers),
            timeout=httpx2.Timeout(None, connect=10),
            verify=await asyncio.to_thread(certificates, self._environment),
            proxy=proxy_for(target, self._environment) if target else None,
            trust_env=False,
            event_hooks={"response": [self._note_status, limits.limit_body]},
        )
        return streamable_http_client(settings.url, http_client=await stack.enter_async_context(http))

    def _filled(self, values: Mapping[str, str]) -> dict[str, str]:
        def variable(found: re.Match[str]) -> str:
            if found[1] not in self._environment:
                raise ToolError(f"the variable {found[1]} is not set")
            return self._environment[found[1]]

        return {key: re.sub(r"\$\{(\w+)\}", variable, value) for key, value in values.items()}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return one_line(str(error), 200).rstrip(".") or type(error).__name__
