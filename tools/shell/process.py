"""One shell command in a process group of its own, with no terminal, no input and bounded output."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ..text import strip_controls

KEPT_BYTES_AT_EACH_END = 2_000_000
GRACE_SECONDS = 0.5

_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    # Python reuses bytecode after an edit that keeps a file's size and falls within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
}


class Command(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.size = 0
        self._drained = asyncio.Event()
        self._head = bytearray()
        self._tail = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self.pid = transport.get_pid()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        room = KEPT_BYTES_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES_AT_EACH_END]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def last_line(self) -> str:
        recent = (self._tail or self._head)[-400:].decode(errors="replace")
        return strip_controls(recent).strip().rpartition("\n")[2]

    async def output(self) -> str:
        lost = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {lost:,} bytes were not kept ...]\n".encode() if lost else b""
        data = self._head + gap + self._tail
        return await asyncio.to_thread(lambda: strip_controls(data.decode(errors="replace")).rstrip())

    async def wait(self, seconds: float) -> bool:
        return await _within(seconds, self.exited)

    def signal(self, number: int) -> bool:
        """Signal the whole group. False if none of it is left."""
        try:
            os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    async def stop(self) -> None:
        try:
            if self.signal(signal.SIGTERM):
                await _within(GRACE_SECONDS, self._drained)
        finally:
            self.signal(signal.SIGKILL)
        await self.wait(GRACE_SECONDS)
        await _within(GRACE_SECONDS, self._drained)


@asynccontextmanager
async def running(command: str, folder: Path, environment: Mapping[str, str]) -> AsyncIterator[Command]:
    """Start `command`. Leaving the block ends it and everything that it started."""
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        Command,
        *("bash", "-o", "pipefail", "-c", command),
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder,
        env={**environment, **_UNATTENDED},
        start_new_session=True,
    )
    watcher = None
    try:
        # Its input closes when this process dies, even by SIGKILL, and it then ends the command.
        watcher = await asyncio.create_subprocess_exec(
            *("bash", "-c", f"read -r _; kill -KILL -- -{process.pid}"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        yield process
    finally:
        try:
            await process.stop()
        finally:
            transport.close()
            if watcher:
                await watcher.communicate(b"\n")


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
