"""How much of a server's output is held. The SDK itself bounds only the events of a stream."""

import codecs
import os
from asyncio import get_running_loop
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from encodings import utf_8
from typing import Any

from ..streams import LineLength, watch_body

MAX_MESSAGE_BYTES = 20_000_000
LOG_BYTES_KEPT = 2000
# A codec is the one part of the SDK's reader of a pipe that a caller can choose. This one is UTF-8 with the limit.
ENCODING = "aries_mcp_lines"

# Told when a message is too long. The SDK's tasks inherit it from the one that holds their connection.
on_excess: ContextVar[Callable[[], None]] = ContextVar("on_excess")


def _check(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        on_excess.get()()
        raise ConnectionError("the message is too long")


class _Decoder(utf_8.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._length = LineLength()

    def decode(self, input: Any, final: bool = False) -> str:
        _check(self._length.longest_after(input))
        return super().decode(input, final)


_CODEC = codecs.CodecInfo(utf_8.encode, utf_8.decode, incrementaldecoder=_Decoder, name=ENCODING)
codecs.register({ENCODING: _CODEC}.get)


async def limit_body(response: Any) -> None:
    """A response hook. A stream of events may go on for as long as the session does."""
    size = 0

    def check(chunk: bytes) -> None:
        nonlocal size
        size += len(chunk)
        _check(size)

    if not (response.is_success and response.headers.get("content-type", "").lower().startswith("text/event-stream")):
        watch_body(response, check)


class LogEnd:
    """A pipe for a server's stderr, of which only the end is kept."""

    def __init__(self) -> None:
        self._kept = b""
        self._pipe: int | None = None

    @contextmanager
    def opened(self) -> Iterator[int]:
        """The descriptor for the server."""
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        self._pipe = ours
        get_running_loop().add_reader(ours, self._read)
        try:
            yield theirs
        finally:
            get_running_loop().remove_reader(ours)
            self._read()
            self._pipe = None
            os.close(ours)
            os.close(theirs)

    def last_line(self) -> str:
        self._read()
        return self._kept.decode(errors="replace").strip().rpartition("\n")[2]

    def _read(self) -> None:
        if self._pipe is not None:
            with suppress(BlockingIOError):
                self._kept = (self._kept + os.read(self._pipe, 1 << 20))[-LOG_BYTES_KEPT:]
