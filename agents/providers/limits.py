"""How much a model server may send. It holds for every adapter, and a reply that is over it is not asked for again."""

import time
from collections.abc import Callable
from typing import Any

from ...tools.common.streams import LineLength, watch_body
from .base import Listener, ResponseHook
from .failures import Failure, ProviderError

# The longest real replies have about 128,000 tokens, each in a piece of a few hundred bytes.
MAX_REPLY_CHARACTERS = 2_000_000
MAX_PIECES = 300_000
MAX_RESPONSE_BYTES = 100_000_000
MAX_LINE_BYTES = 10_000_000
MAX_ERROR_BYTES = 1_000_000
MAX_ERROR_SECONDS = 10
# Models that Ollama lists, layers of one that it pulls, and calls that come in pieces.
MAX_LISTED = 1000
# Its name, its data and a blank one.
_LINES_OF_AN_EVENT = 3


def over_limit(server: str, what: str, limit: str) -> ProviderError:
    message = f"{server} sent {what} over the limit of {limit}, so Aries stopped reading. Check that server."
    return ProviderError(Failure.FINAL, message)


def response_hook(server: str) -> ResponseHook:
    async def limit(response: Any) -> None:
        check = _stream_check(server, response) if response.is_success else _error_check(server, response.status_code)
        watch_body(response, check)

    return limit


def _stream_check(server: str, response: Any) -> Callable[[bytes], None]:
    has_events = response.headers.get("content-type", "").startswith("text/event-stream")
    size, lines, length = 0, 0, LineLength()

    def check(chunk: bytes) -> None:
        nonlocal size, lines
        size, lines = size + len(chunk), lines + chunk.count(b"\n")
        if lines > MAX_PIECES * (_LINES_OF_AN_EVENT if has_events else 1):
            raise over_limit(server, "a reply", f"{MAX_PIECES:,} pieces")
        if length.longest_after(chunk) > MAX_LINE_BYTES:
            raise over_limit(server, "a line", f"{MAX_LINE_BYTES:,} bytes")
        if size > MAX_RESPONSE_BYTES:
            raise over_limit(server, "a reply", f"{MAX_RESPONSE_BYTES:,} bytes")

    return check


def _error_check(server: str, status: int) -> Callable[[bytes], None]:
    size, deadline = 0, time.monotonic() + MAX_ERROR_SECONDS

    def check(chunk: bytes) -> None:
        nonlocal size
        if (size := size + len(chunk)) > MAX_ERROR_BYTES:
            raise over_limit(server, f"an error (status {status})", f"{MAX_ERROR_BYTES:,} bytes")
        if time.monotonic() > deadline:
            raise over_limit(server, f"an error (status {status})", f"{MAX_ERROR_SECONDS} s")

    return check


class LimitedListener:
    """Ends a reply whose text and thinking are too long, before the excess is shown or stored."""

    def __init__(self, server: str, listener: Listener) -> None:
        self._server, self._listener, self._heard = server, listener, 0
        self._asked_at = time.monotonic()
        # The seconds until the first piece.
        self.silence = 0.0

    async def text(self, piece: str) -> None:
        self._count(piece)
        await self._listener.text(piece)

    async def thinking(self, piece: str) -> None:
        self._count(piece)
        await self._listener.thinking(piece)

    async def warn(self, text: str) -> None:
        await self._listener.warn(text)

    async def retry(self, reason: str, wait: float) -> None:
        self._heard, self._asked_at = 0, time.monotonic() + wait
        await self._listener.retry(reason, wait)

    def _count(self, piece: str) -> None:
        if not self._heard:
            self.silence = time.monotonic() - self._asked_at
        self._heard += len(piece)
        if self._heard > MAX_REPLY_CHARACTERS:
            raise over_limit(self._server, "a reply", f"{MAX_REPLY_CHARACTERS:,} characters")
