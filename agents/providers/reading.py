"""How much a local model has to read before it writes, and how fast it has been reading."""

import asyncio
import json
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from statistics import median

from ...tools.common.files import write_atomically
from .base import Reading, Request

FILE_NAME = "reading-speeds.json"
SAMPLES_KEPT = 5
# A shorter reading is mostly overhead, or came from a cache that Aries knows nothing of.
MIN_TOKENS, MIN_SECONDS = 100, 1


class ReadingMeter:
    """The speeds are kept in a file, since the longest reading of a session is its first."""

    def __init__(self, model: str, folder: Path) -> None:
        self._model, self._file = model, folder / FILE_NAME
        self._speeds: list[float] | None = None
        self._last = Request("", ())

    async def begin(self, request: Request) -> Reading:
        """A server still has the start that `request` shares with the one before it."""
        if self._speeds is None:
            self._speeds = (await asyncio.to_thread(self._stored)).get(self._model, [])
        last, self._last = self._last, request
        if (last.system, last.tools) == (request.system, request.tools):
            pairs = zip(last.messages, request.messages, strict=False)
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] is pair[1] or pair[0] == pair[1], pairs))
            request = Request("", request.messages[shared:])
        return Reading(request.estimated_tokens, speed=median(self._speeds or [0]))

    async def note(self, tokens: int, seconds: float) -> None:
        if tokens >= MIN_TOKENS and seconds >= MIN_SECONDS:
            self._speeds = [*(self._speeds or ()), round(tokens / seconds, 1)][-SAMPLES_KEPT:]
            await asyncio.to_thread(self._store)

    def _stored(self) -> dict[str, list[float]]:
        try:
            found = json.loads(self._file.read_bytes())
            return {model: [each for each in speeds if 0 < each < 1e9] for model, speeds in found.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}

    def _store(self) -> None:
        with suppress(OSError):  # The next session then measures again.
            speeds = self._stored() | {self._model: self._speeds}
            write_atomically(self._file, json.dumps(speeds).encode(), new_mode=0o600)
