"""Turning a provider's stream into events."""

import time

from . import events as ev
from .log import Log

DRAFT_SECONDS = 2


class StreamListener:
    def __init__(self, session: Log) -> None:
        self._session = session
        self._unsaved: list[str] = []
        self._saved_at = time.monotonic()

    async def text(self, piece: str) -> None:
        self._session.show(ev.Delta(text=piece))
        self._unsaved.append(piece)
        if time.monotonic() - self._saved_at > DRAFT_SECONDS:
            # Only whole words: half a key would not be recognised as one.
            words, space, rest = "".join(self._unsaved).rpartition(" ")
            self._unsaved, self._saved_at = [rest], time.monotonic()
            if space:
                await self._session.record(ev.ReplyDraft(text=words + space))

    async def thinking(self, piece: str) -> None:
        self._session.show(ev.Delta(text=piece, thinking=True))

    async def warn(self, text: str) -> None:
        await self._session.record(ev.Notice(text=text))

    async def retry(self, reason: str, wait: float) -> None:
        self._unsaved = []
        await self._session.record(ev.ModelRetry(reason=reason, wait=round(wait, 1)))

    async def save(self) -> None:
        if text := "".join(self._unsaved):
            await self._session.record(ev.ReplyDraft(text=text))
