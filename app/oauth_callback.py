"""Waiting for the browser to come back from a sign-in: to a port on loopback, or pasted in by the user."""

import asyncio
import os
import sys
import threading
import webbrowser
from contextlib import suppress

from ..tools import ToolError
from ..tools.accounts.oauth import is_answer
from .output import tell

WAIT_SECONDS = 600

PASTE = "On another machine that ends at a page that cannot load. Paste its whole address here:"
NOT_THE_ANSWER = "That is not the address of this sign-in. Paste all of it:"


class OAuthCallback:
    def __init__(self, port: int = 0) -> None:
        """With no port, any free one."""
        self._port = port
        self._arrivals: asyncio.Queue[str] = asyncio.Queue()

    async def __aenter__(self) -> "OAuthCallback":
        try:
            self._server = await asyncio.start_server(self._greet, "127.0.0.1", self._port)
        except OSError as error:
            raise ToolError(f"Cannot wait for the browser on port {self._port}: {error.strerror}.") from None
        free = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/"
        # A fixed port belongs to a client that is registered already, and other programs have it in this form.
        self.url = f"http://localhost:{self._port}/callback" if self._port else free
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    def paste(self, address: str) -> None:
        self._arrivals.put_nowait(address)

    async def wait(self, authorization_url: str, *, browser: bool = True) -> str:
        """The address at which the browser ended."""
        has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if browser and has_screen and "SSH_CONNECTION" not in os.environ:
            threading.Thread(target=webbrowser.open, args=[authorization_url], daemon=True).start()
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while not is_answer(address := await self._arrivals.get(), authorization_url):
                    pass
        except TimeoutError:
            raise ToolError(f"No answer came within {WAIT_SECONDS // 60} minutes.") from None
        return address

    async def wait_in_terminal(self, authorization_url: str, *, browser: bool) -> str:
        tell(f"\nOpen this address, and allow the access:\n{authorization_url}\n\n{PASTE}")
        loop = asyncio.get_running_loop()

        def listen() -> None:
            # Not through sys.stdin, whose lock a waiting thread would hold against the interpreter's exit.
            with suppress(OSError, RuntimeError):
                while line := os.read(0, 8192).decode(errors="replace"):
                    if not is_answer(line, authorization_url) and line.strip():
                        tell(NOT_THE_ANSWER)
                    loop.call_soon_threadsafe(self.paste, line)

        threading.Thread(target=listen, daemon=True).start()
        return await self.wait(authorization_url, browser=browser)

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, IndexError, asyncio.LimitOverrunError, asyncio.CancelledError):
            request = await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nGo back to Aries.\n")
            self.paste(request.decode().split()[1])
        writer.close()
