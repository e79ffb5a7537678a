"""Sockets on the sandbox's network. One belongs for life to the namespace that it was made in, whoever holds it."""

import asyncio
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress

ANSWER_SECONDS = 10

_MAKER = """
import socket
channel = socket.socket(fileno=0)
while family := channel.recv(1):
    try:
        with socket.socket(family[0]) as made:
            socket.send_fds(channel, [b"."], [made.fileno()])
    except OSError:
        channel.send(b".")
"""

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class SocketMaker:
    """A process in the sandbox's network namespace, out of its commands' sight. It starts on first use."""

    def __init__(self, enter: Sequence[str]) -> None:
        """`enter` runs a program in that namespace."""
        self._enter = enter
        self._process: asyncio.subprocess.Process | None = None
        self._starting, self._asking = asyncio.Lock(), threading.Lock()

    async def make(self, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
        """Raises OSError."""
        async with self._starting:
            if not self._process:
                self._channel, theirs = socket.socketpair()
                self._channel.settimeout(ANSWER_SECONDS)
                with theirs:
                    argv = (*self._enter, sys.executable, "-I", "-S", "-c", _MAKER)
                    self._process = await asyncio.create_subprocess_exec(
                        *argv, stdin=theirs.fileno(), stderr=asyncio.subprocess.DEVNULL, env={}, start_new_session=True
                    )
        return await asyncio.to_thread(self._ask, family)

    async def connect(self, address: str, port: int) -> Streams:
        """Raises OSError."""
        made = await self.make(socket.AF_INET6 if ":" in address else socket.AF_INET)
        try:
            await asyncio.wait_for(asyncio.get_running_loop().sock_connect(made, (address, port)), ANSWER_SECONDS)
            return await asyncio.open_connection(sock=made)
        except BaseException:
            made.close()
            raise

    async def close(self) -> None:
        if self._process:
            self._channel.close()
            await self._process.wait()

    def _ask(self, family: socket.AddressFamily) -> socket.socket:
        with self._asking:
            self._channel.send(bytes([family]))
            descriptors = socket.recv_fds(self._channel, 1, 1)[1]
        if not descriptors:
            raise ConnectionError("the sandbox gave no socket")
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        made.setblocking(False)
        return made


class Forwarder:
    """For each granted port, a listener on the sandbox's loopback whose connections go on to the host's."""

    def __init__(self) -> None:
        self._servers: list[asyncio.Server] = []
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self, ports: Sequence[int], maker: SocketMaker) -> None:
        for port in ports:
            listener = await maker.make()
            listener.bind(("127.0.0.1", port))
            self._servers.append(await asyncio.start_server(self._accept, sock=listener))

    async def close(self) -> None:
        while self._servers:
            self._servers.pop().close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(_relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        await join((reader, writer), await asyncio.open_connection("localhost", writer.get_extra_info("sockname")[1]))


async def join(one: Streams, other: Streams) -> None:
    """Copy both ways until both have ended, and close them."""
    with closing(one[1]), closing(other[1]):
        await asyncio.gather(_copy(one[0], other[1]), _copy(other[0], one[1]))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
