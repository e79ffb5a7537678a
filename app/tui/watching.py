"""Noticing that files change."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


async def watch(folder: Path, stop: asyncio.Event, **options: Any) -> AsyncIterator[None]:
    """Yields for each burst of changes, and first for those before the watch began. `options` are watchfiles'."""
    awatch = await asyncio.to_thread(_load)
    yield
    with suppress(OSError, RuntimeError):  # Out of watches: the panes are then refreshed by events alone.
        async for _ in awatch(folder, stop_event=stop, step=100, **options):
            yield


def _load() -> Callable[..., AsyncIterator[object]]:
    from watchfiles import awatch

    logging.getLogger("watchfiles").addHandler(logging.NullHandler())
    return awatch
