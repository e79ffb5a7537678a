"""A server's process: in the sandbox, offline, and unable to write to the project."""

import asyncio
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from io import BufferedReader, FileIO
from pathlib import Path

from ..contract import ToolContext
from ..sandbox import Enclosure
from ..sandbox.process import Command
from ..sandbox.scratch import removed_afterwards
from .servers import Program, ServerError

MAX_MESSAGE_BYTES = 30_000_000


class Output(BufferedReader):
    """What the server writes. Reading blocks, and comes to an end once the server has been stopped."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_MESSAGE_BYTES:
            raise ServerError(f"it sent a message of over {MAX_MESSAGE_BYTES:,} bytes")
        return super().read(size)

    def readline(self, size: int | None = MAX_MESSAGE_BYTES, /) -> bytes:
        return super().readline(size)


@dataclass(frozen=True)
class Process:
    """Whoever reads `output` closes it. Any thread may call `write`, which never blocks."""

    command: Command
    output: Output
    write: Callable[[bytes], object]

    def close(self) -> None:
        """Pygls wants this of a writer. The pipes close with the process."""


@asynccontextmanager
async def started(context: ToolContext, program: Program) -> AsyncIterator[Process]:
    """A sandboxed command has no input, so the server's streams are named pipes in its own scratch folder."""
    loop, sandbox = asyncio.get_running_loop(), context.sandbox
    async with AsyncExitStack() as stack:
        folder = Path(await asyncio.to_thread(tempfile.mkdtemp, prefix="aries-", dir=await sandbox.scratch_folder()))
        await stack.enter_async_context(removed_afterwards(folder))
        enclosure = Enclosure(context.project, folder / "w", folder, context.environment, is_apart=True)
        inward, outward = await asyncio.to_thread(_make_pipes, enclosure)
        # The far ends are held open too, so that nothing waits for the server to open them.
        stack.enter_context(_opened(inward, "r"))
        transport, _ = await loop.connect_write_pipe(asyncio.Protocol, stack.enter_context(_opened(inward, "w")))
        stack.callback(lambda: None if transport.is_closing() else transport.abort())
        source = _opened(outward, "r")
        stack.enter_context(_opened(outward, "w"))
        os.set_blocking(source.fileno(), True)

        def write(data: bytes) -> None:
            if not transport.is_closing():
                transport.write(data)

        file, reads, writes = (shlex.quote(str(each)) for each in (program.file, inward, outward))
        script = f"exec {file} {program.server.arguments} <{reads} >{writes}"
        variables = {"PATH": program.path, "TMPDIR": str(enclosure.temporary)}
        try:
            launch = await sandbox.prepare_in(enclosure, script, variables, online=False)
            command = await stack.enter_async_context(launch.start())
        except BaseException:
            source.close()
            raise
        yield Process(command, Output(source), lambda data: loop.call_soon_threadsafe(write, data))


def _make_pipes(enclosure: Enclosure) -> tuple[Path, Path]:
    enclosure.temporary.mkdir(parents=True)
    pipes = enclosure.writable / "input", enclosure.writable / "output"
    for pipe in pipes:
        os.mkfifo(pipe, 0o600)
    return pipes


def _opened(pipe: Path, mode: str) -> FileIO:
    return FileIO(pipe, mode, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))
