"""Waiting for the browser to come back from Google: to a port on loopback, or pasted in by the user."""

import asyncio
import os
import sys
import threading
import webbrowser
from contextlib import suppress

from ...tools import ToolError
from ...tools.accounts.google import SignIn
from .output import tell

WAIT_SECONDS = 600

_PASTE = "On another machine that ends at a page that cannot load. Paste its whole address here:"


class Doorstep:
    async def __aenter__(self) -> "Doorstep":
        self._arrivals: asyncio.Queue[str] = asyncio.Queue()
        self._server = await asyncio.start_server(self._greet, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    async def wait(self, sign_in: SignIn, *, browser: bool) -> str:
        tell(f"\nOpen this address, and allow the access:\n{sign_in.url}\n\n{_PASTE}")
        has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if browser and has_screen and "SSH_CONNECTION" not in os.environ:
            threading.Thread(target=webbrowser.open, args=[sign_in.url], daemon=True).start()
        loop = asyncio.get_running_loop()

        def listen() -> None:
            # Not through sys.stdin, whose lock a waiting thread would hold against the interpreter's exit.
            with suppress(OSError, RuntimeError):
                while line := os.read(0, 8192).decode(errors="replace"):
                    if not sign_in.is_answer(line) and line.strip():
                        tell("That is not the address of this sign-in. Paste all of it:")
                    loop.call_soon_threadsafe(self._arrivals.put_nowait, line)

        threading.Thread(target=listen, daemon=True).start()
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while not sign_in.is_answer(address := await self._arrivals.get()):
                    pass
        except TimeoutError:
            raise ToolError(f"No answer came within {WAIT_SECONDS // 60} minutes.") from None
        return address

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, IndexError, asyncio.LimitOverrunError, asyncio.CancelledError):
            request = await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nGo back to Aries.\n")
            self._arrivals.put_nowait(request.decode().split()[1])
        writer.close()
