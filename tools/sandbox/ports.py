"""Granted ports: a listener on the sandbox's loopback whose connections go on to the host's."""

import asyncio
import socket
import sys
from collections.abc import Sequence
from contextlib import closing, suppress

# A socket belongs for life to the network namespace that it was made in, whoever holds it.
_MAKE_SOCKETS = """
import socket, sys
channel = socket.socket(fileno=0)
for _ in range(int(sys.argv[1])):
    made = socket.socket()
    socket.send_fds(channel, [b"."], [made.fileno()])
"""


class Forwarder:
    def __init__(self) -> None:
        self._servers: list[asyncio.Server] = []
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self, ports: Sequence[int], enter: Sequence[str]) -> None:
        """`enter` runs a program in the sandbox's network namespace."""
        if not ports:
            return
        ours, theirs = socket.socketpair()
        with ours, theirs:
            maker = await asyncio.create_subprocess_exec(
                *enter, sys.executable, "-I", "-S", "-c", _MAKE_SOCKETS, str(len(ports)), stdin=theirs.fileno(), env={}
            )
            await maker.wait()
            ours.setblocking(False)
            for port in ports:
                listener = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
                listener.set_inheritable(False)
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
        host_reader, host_writer = await asyncio.open_connection("localhost", writer.get_extra_info("sockname")[1])
        with closing(host_writer):
            await asyncio.gather(_copy(reader, host_writer), _copy(host_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(65_536):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
