"""Watching input as it streams in, so that a limit holds even where a library does the reading."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any


def watch_body(response: Any, check: Callable[[bytes], None]) -> None:
    """Show `check` each chunk, unpacked, before its reader. httpx and httpx2 read every body through `aiter_bytes`."""
    read = response.aiter_bytes

    async def checked(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
        async with aclosing(read(chunk_size)) as chunks:
            async for chunk in chunks:
                check(chunk)
                yield chunk

    response.aiter_bytes = checked


class LineLength:
    """Measures the lines of a stream that comes in chunks, without keeping any of it."""

    def __init__(self) -> None:
        self._open = 0

    def longest_after(self, chunk: bytes) -> int:
        """In bytes, among the lines that `chunk` continues, holds or begins."""
        first, *rest = map(len, chunk.split(b"\n"))
        lengths = [self._open + first, *rest]
        self._open = lengths[-1]
        return max(lengths)
