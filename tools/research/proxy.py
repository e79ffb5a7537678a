"""The proxy that all of the browser's traffic passes, so that no part of a page reaches a barred address."""

import asyncio
import base64
import secrets
from contextlib import suppress
from dataclasses import replace

from ..common.addresses import Reach, Route, Target, route_to
from ..common.errors import ToolError
from ..contract import ToolContext
from ..sandbox.sockets import Streams
from .local import NOT_FROM_OUTSIDE

CONNECT_SECONDS = 10
CHUNK_BYTES = 65_536

# Chromium would describe each form of a page to this service.
_CHROMIUMS_OWN = "content-autofill.googleapis.com"
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"keep-alive:", b"proxy-authorization:")
_LOG_IN = b"HTTP/1.1 407 Log in\r\nProxy-Authenticate: Basic\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


class BrowserProxy:
    """On loopback. An `enclosed` one serves the sandbox's pages, and lets nothing else by unless the gate does."""

    # The call under way, or the last one: a page may move on by itself between calls.
    context: ToolContext | None = None

    def __init__(self, *, enclosed: bool) -> None:
        self.enclosed = enclosed
        # Without it, the proxy would open the sandbox's servers to anyone on this machine.
        self._password = secrets.token_hex(16) if enclosed else ""
        # The sites that have answered from the sandbox. They stay its own, even once their servers die.
        self.inner: set[str] = set()
        # The private sites that the gate has let the browser open, and the sites that a page was kept from.
        self._admitted: set[str] = set()
        self.barred: set[str] = set()
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self) -> dict[str, str]:
        """Returns Playwright's settings for it."""
        self._server = await asyncio.start_server(self._enter, "127.0.0.1", 0)
        settings = {"server": f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}", "bypass": "<-loopback>"}
        return settings | ({"username": "aries", "password": self._password} if self._password else {})

    async def close(self) -> None:
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def admit(self, url: str) -> Route:
        """Ask the gate about an address. Raises ToolError."""
        if not self.context:
            raise ToolError("No page is open.")
        route = await self.context.admit(url)
        if route.inside and not self.enclosed:
            raise ToolError(NOT_FROM_OUTSIDE)
        if route.reach is Reach.PRIVATE:
            self._admitted.add(route.target.site)
        return route

    def _enter(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relays.add(relay := asyncio.create_task(self._pass(reader, writer)))
        relay.add_done_callback(self._relays.discard)

    async def _pass(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Whatever goes wrong, the browser sees a closed connection."""
        try:
            with suppress(OSError, ValueError, EOFError, ToolError, asyncio.LimitOverrunError):
                first, *headers = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
                if self._password and not self._is_logged_in(headers):
                    writer.write(_LOG_IN)
                    return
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

    async def _connect(self, target: Target) -> Streams:
        if target.host == _CHROMIUMS_OWN:
            raise ConnectionError(target.site)
        try:
            route = await self._route(target)
        except ToolError:
            self.barred.add(target.site)
            raise
        if route.inside and self.context:
            streams = await self.context.sandbox.servers.connect(target)
            self.inner.add(target.site)
            return streams
        for address in route.addresses[:4]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, target.port), CONNECT_SECONDS)
        raise ConnectionError(target.site)

    async def _route(self, target: Target) -> Route:
        if target.site in self.inner and target.is_loopback:
            return Route(target, (), Reach.PRIVATE, inside=True)
        if self.enclosed:  # A tunnel can carry any request, so leave to open one page of a site is not enough.
            return await self.admit(replace(target, path=f"/{secrets.token_hex(8)}").url)
        route = await asyncio.to_thread(route_to, target)
        if route.reach is not Reach.PUBLIC and target.site not in self._admitted:
            raise ToolError(target.site)
        return route

    def _is_logged_in(self, headers: list[bytes]) -> bool:
        wanted = b"Proxy-Authorization: Basic " + base64.b64encode(f"aries:{self._password}".encode())
        return any(secrets.compare_digest(line, wanted) for line in headers)


async def _relay(out: Streams, back: Streams, *, closes: bool) -> None:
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
