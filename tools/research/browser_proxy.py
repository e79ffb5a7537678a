"""A proxy on loopback that all of the browser's traffic passes, so that no part of a page reaches a barred address."""

import asyncio
from contextlib import suppress

from ..common.addresses import Reach, Target, route_to
from ..common.errors import ToolError

CONNECT_SECONDS = 10
CHUNK_BYTES = 65_536

# Chromium would describe each form of a page to this service.
_CHROMIUMS_OWN = "content-autofill.googleapis.com"
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"keep-alive:")


class BrowserProxy:
    def __init__(self) -> None:
        # The private sites that the gate has let the browser open, and the sites that a page was kept from.
        self.admitted: set[str] = set()
        self.barred: set[str] = set()
        self._passages: set[asyncio.Task[None]] = set()

    async def open(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._enter, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        self._server.close()
        for passage in self._passages:
            passage.cancel()
        await asyncio.gather(*self._passages, return_exceptions=True)

    def _enter(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._passages.add(passage := asyncio.create_task(self._pass(reader, writer)))
        passage.add_done_callback(self._passages.discard)

    async def _pass(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Whatever goes wrong, the browser sees a closed connection."""
        try:
            with suppress(OSError, ValueError, EOFError, ToolError, asyncio.LimitOverrunError):
                first, *headers = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
                method, address, version = first.decode().split()
                tunnels = method == "CONNECT"
                scheme = "http" if address.endswith(":80") else "https"
                far_reader, far_writer = await self._connect(Target.of(f"{scheme}://{address}" if tunnels else address))
                try:
                    if tunnels:
                        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    else:  # One request for each connection, since the next could be for another site.
                        path = "/" + address.split("/", 3)[3]
                        kept = [line for line in headers if not line.lower().startswith(_HOP_HEADERS)]
                        far_writer.write(
                            b"\r\n".join([f"{method} {path} {version}".encode(), b"Connection: close", *kept])
                        )
                    await _relay((reader, far_writer), (far_reader, writer), closes=not tunnels)
                finally:
                    far_writer.close()
        finally:
            writer.close()

    async def _connect(self, target: Target) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if target.host == _CHROMIUMS_OWN:
            raise ConnectionError(target.site)
        try:
            route = await asyncio.to_thread(route_to, target)
            if route.reach is not Reach.PUBLIC and target.site not in self.admitted:
                raise ToolError(target.site)
        except ToolError:
            self.barred.add(target.site)
            raise
        for address in route.addresses[:4]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, target.port), CONNECT_SECONDS)
        raise ConnectionError(target.site)


_Way = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def _relay(out: _Way, back: _Way, *, closes: bool) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, says_close: bool = False) -> None:
        with suppress(OSError):
            if says_close:  # Or the browser might send the next site's request down this connection.
                writer.write(await reader.readline() + b"Connection: close\r\nProxy-Connection: close\r\n")
            while chunk := await reader.read(CHUNK_BYTES):
                writer.write(chunk)
                await writer.drain()

    both = [asyncio.create_task(copy(*out)), asyncio.create_task(copy(*back, says_close=closes))]
    try:
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for way in both:
            way.cancel()
        await asyncio.gather(*both, return_exceptions=True)
