"""One shell command in a session of its own, with no terminal, no input and bounded output."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..common.text import strip_controls

KEPT_BYTES_AT_EACH_END = 2_000_000
GRACE_SECONDS = 0.5
RECENT_LINES = 5
RECENT_LINE_CHARACTERS = 200

SHELL = ("bash", "-c")

# It succeeds, so that a rebase or a merge goes on with the message that git proposes.
_NO_EDITOR = "echo 'There is no editor, so the text stays as it is. Give a new message with -m.' >&2; :"
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "npm_config_update_notifier": "false",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": _NO_EDITOR,
    "GIT_SEQUENCE_EDITOR": _NO_EDITOR,
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
    # Python reuses bytecode after an edit that keeps a file's size and falls within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
}


class ProcessTree(Protocol):
    """A command's processes."""

    @property
    def leader(self) -> int:
        """The shell's process id, which is also its group's, as a later command would name it."""

    async def signal(self, number: int) -> bool:
        """Signal them all. False if none is left."""


@dataclass(frozen=True)
class ProcessGroup:
    leader: int

    async def signal(self, number: int) -> bool:
        try:
            os.killpg(self.leader, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


class Command(asyncio.SubprocessProtocol):
    """A running command, with the first and the last of its output."""

    tree: ProcessTree

    def __init__(self) -> None:
        self.size = 0
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._head = bytearray()
        self._tail = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self.tree = ProcessGroup(transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        room = KEPT_BYTES_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES_AT_EACH_END]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()

    @property
    def exit_code(self) -> int | None:
        """As a shell reports it: 128 and the signal's number after a signal."""
        code = self._transport.get_returncode()
        return 128 - code if code and code < 0 else code

    @property
    def recent_lines(self) -> str:
        window = 4096
        recent = (self._head[-window:] + self._tail[-window:])[-window:].decode(errors="replace")
        lines = [line.rstrip() for line in strip_controls(recent).split("\n") if line.strip()]
        return "\n".join(line[:RECENT_LINE_CHARACTERS] for line in lines[-RECENT_LINES:])

    async def output(self) -> str:
        lost = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {lost:,} bytes were not kept ...]\n".encode() if lost else b""
        data = self._head + gap + self._tail
        return await asyncio.to_thread(lambda: strip_controls(data.decode(errors="replace")).rstrip())

    async def wait(self, seconds: float) -> bool:
        """Whether the shell has exited within `seconds`."""
        return await _within(seconds, self._exited)

    async def is_alive(self) -> bool:
        """Whether the shell, or anything that it started, still runs."""
        return self.exit_code is None or await self.tree.signal(0)

    async def stop(self) -> None:
        if await self.is_alive():
            try:
                await self.tree.signal(signal.SIGTERM)
                await _within(GRACE_SECONDS, self._drained)
            finally:
                await self.tree.signal(signal.SIGKILL)
        await self.wait(GRACE_SECONDS)
        await _within(GRACE_SECONDS, self._drained)


@asynccontextmanager
async def started(
    argv: Sequence[str], folder: Path, environment: Mapping[str, str], descriptors: Sequence[int] = ()
) -> AsyncIterator[Command]:
    """Start a program. Leaving the block ends all that it started."""
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        Command,
        *argv,
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder,
        env=environment,
        pass_fds=descriptors,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        try:
            await process.stop()
        finally:
            transport.close()


@asynccontextmanager
async def running(
    command: str,
    folder: Path,
    environment: Mapping[str, str],
    wrapper: Sequence[str] = (),
    descriptors: Sequence[int] = (),
) -> AsyncIterator[Command]:
    """Start `command` in a process group that ends with the block, or with this process."""
    watcher = None
    try:
        async with started([*wrapper, *SHELL, command], folder, environment, descriptors) as process:
            watcher = await after_us(f"kill -s KILL -- -{process.tree.leader}")
            yield process
    finally:
        if watcher:
            await watcher.communicate(b"\n")


async def after_us(script: str, environment: Mapping[str, str] | None = None) -> asyncio.subprocess.Process:
    """A shell that runs `script` once its input closes, as it does when this process dies, even by SIGKILL.

    A line on its input calls it off.
    """
    return await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", f"read -r _ || {{ {script}; }}"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
        cwd="/",
        env=environment or {"PATH": f"{os.defpath}:/run/current-system/sw/bin"},
        start_new_session=True,
    )


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
