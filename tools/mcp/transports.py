"""A server as a child process, or over HTTP."""

import asyncio
import json
import re
import secrets
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from ..common.http import CONNECT_SECONDS, new_client
from ..common.streams import watch_body
from ..sandbox.process import after_us
from .settings import McpSettings

MAX_MESSAGE_BYTES = 20_000_000
LOG_BYTES_KEPT = 4000
# To end by itself once its input has closed.
EXIT_SECONDS = 2
# Every descendant inherits this variable, so on Linux it finds even those that have left the process group.
MARK_VARIABLE = "ARIES_MCP_MARK"

_END_TREE = """
marked() {{ grep -lsF {mark} /proc/[0-9]*/environ | cut -d/ -f3; }}
send() {{ left=1; for each in -{leader} $(marked); do kill -s "$1" -- "$each" && left=0; done; return $left; }}
send TERM || exit
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; send 0 || exit; done
send KILL; send KILL"""


class ServerProcess(SubprocessStreamProtocol):
    """The SDK's own transport neither bounds a message nor ends what the server started. It keeps stderr's end."""

    def __init__(self) -> None:
        super().__init__(MAX_MESSAGE_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self._log = b""

    @property
    def log(self) -> str:
        return self._log.decode(errors="replace")

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self._log = (self._log + data)[-LOG_BYTES_KEPT:]
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()

    @asynccontextmanager
    async def running(
        self, settings: McpSettings, project: Path, environment: Mapping[str, str], on_excess: Callable[[], None]
    ) -> AsyncIterator[Any]:
        """The SDK's pair of streams. The server and its children end with the block, with the server, or with Aries."""
        basics = {name: environment[name] for name in ("PATH", "HOME", "LANG") if name in environment}
        home = environment.get("HOME") or str(Path.home())
        command, folder = (re.sub("^~(?=/|$)", lambda _: home, each) for each in (settings.command, settings.cwd))
        mark = secrets.token_hex(16)
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self,
            command,
            *settings.args,
            cwd=project / folder,
            env=get_default_environment() | basics | settings.env | {MARK_VARIABLE: mark},
            start_new_session=True,
        )
        async with AsyncExitStack() as stack:
            stack.callback(transport.close)
            watcher = await after_us(_END_TREE.format(mark=mark, leader=transport.get_pid()))
            arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
            outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
            for stream in (arrived, incoming, outgoing, leaving):
                stack.callback(stream.close)
            for work in (self._read(arrived, on_excess), self._write(leaving)):
                stack.callback(asyncio.create_task(work).cancel)
            ending = asyncio.Event()
            supervisor = asyncio.create_task(self._supervise(watcher, ending))
            try:
                yield incoming, outgoing
            finally:
                ending.set()
                await supervisor

    async def _supervise(self, watcher: asyncio.subprocess.Process, ending: asyncio.Event) -> None:
        assert self.stdin and self.stdout and watcher.stdin
        exited, ended = asyncio.create_task(self.exited.wait()), asyncio.create_task(ending.wait())
        try:
            await asyncio.wait([exited, ended], return_when=asyncio.FIRST_COMPLETED)
            self.stdin.close()
            await asyncio.wait([exited], timeout=EXIT_SECONDS)
        finally:
            ended.cancel()
            exited.cancel()
            watcher.stdin.close()  # As if Aries had died.
        await watcher.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.exited.wait(), EXIT_SECONDS)

    async def _read(self, arrived: ObjectSendStream[SessionMessage | Exception], on_excess: Callable[[], None]) -> None:
        assert self.stdout
        async with arrived:
            try:
                while line := await self.stdout.readline():
                    if message := await asyncio.to_thread(_message, line):
                        await arrived.send(message)
            except ValueError:
                on_excess()
            except (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                pass

    async def _write(self, leaving: ObjectReceiveStream[SessionMessage]) -> None:
        assert self.stdin
        with suppress(anyio.ClosedResourceError):
            async for each in leaving:
                with suppress(OSError):  # The reader reports a server that has gone.
                    data = each.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
                    self.stdin.write(f"{json.dumps(data)}\n".encode())
                    await self.stdin.drain()


def _message(line: bytes) -> SessionMessage | None:
    """None for the banners and logs that many servers print there too."""
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_python(json.loads(line.decode(errors="replace"))))
    except (ValueError, RecursionError):
        return None


def client_for(
    settings: McpSettings,
    environment: Mapping[str, str],
    auth: httpx2.Auth | None,
    on_response: Callable[[httpx2.Response], None],
    on_excess: Callable[[], None],
) -> httpx2.AsyncClient:
    async def check_response(response: httpx2.Response) -> None:
        size = 0

        def count(chunk: bytes) -> None:
            nonlocal size
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                on_excess()
                raise ConnectionError("the message is too long")

        # A stream may go on for as long as the session does, and the SDK bounds its events.
        if not (response.is_success and "text/event-stream" in response.headers.get("content-type", "").lower()):
            watch_body(response, count)
        on_response(response)

    hooks = {"response": [check_response]}
    client: httpx2.AsyncClient = new_client(environment, CONNECT_SECONDS, library=httpx2, auth=auth, event_hooks=hooks)
    # Each request has a deadline of its own, and a stream may be silent for hours.
    client.timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    client.headers.update(settings.headers)
    return client


@asynccontextmanager
async def streams_over(client: httpx2.AsyncClient, settings: McpSettings) -> AsyncIterator[Any]:
    assert settings.url
    if settings.transport == "sse":
        lend: Any = lambda **_: nullcontext(client)  # noqa: E731
        transport = sse_client(settings.url, httpx_client_factory=lend, max_sse_event_size=MAX_MESSAGE_BYTES)
    else:
        transport = streamable_http_client(settings.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES)
    async with client, transport as streams:
        yield streams
