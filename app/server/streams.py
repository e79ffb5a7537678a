"""Server-sent events."""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ...agents import events as ev
from .chats import ChatTurn
from .failures import RefusedError, fault_of
from .privacy import PrivacyFilter
from .records import ServedRecords
from .services import Services

MAX_FOLLOWERS = 32
POLL_SECONDS = 0.2
# A proxy closes a connection that stays silent.
KEEP_ALIVE_SECONDS = 15
_KEEP_ALIVE = ": waiting\n\n"

Frames = AsyncGenerator[str, None]

DESCRIBED: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}}


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, first: str, rest: Frames) -> None:
        self._rest = rest
        super().__init__(self._frames(first), headers={"X-Accel-Buffering": "no"})

    @classmethod
    async def of(cls, frames: Frames) -> "EventStream":
        """What fails before the first frame fails with an HTTP status."""
        return cls(await anext(frames), frames)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):
            await super().__call__(scope, receive, send)

    async def _frames(self, first: str) -> Frames:
        yield first
        try:
            async for each in self._rest:
                yield each
        except Exception as error:
            yield _frame("error", {"error": fault_of(error).model_dump()})


async def of_turn(begin: Callable[[Callable[[ev.Event], None]], ChatTurn]) -> Frames:
    """A turn's events, and last its reply."""
    events: asyncio.Queue[ev.Event | None] = asyncio.Queue()
    turn = begin(events.put_nowait)
    turn.task.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while True:
            try:
                event = await asyncio.wait_for(events.get(), KEEP_ALIVE_SECONDS)
            except TimeoutError:
                yield _KEEP_ALIVE
                continue
            if event is None:
                break
            yield _event_frame(event)
        yield _frame("reply", (await turn.reply()).model_dump(mode="json"))
    finally:
        turn.listener = None


async def of_log(
    services: Services, records: ServedRecords, session: str, after: int, goes_on: Callable[[bool], Awaitable[bool]]
) -> Frames:
    """The stored events that follow `after`, whichever process writes them.

    `goes_on` says whether more may come. It is told whether there are new events, and raises if those are walled off.
    """
    if services.followers >= MAX_FOLLOWERS:
        message = f"{MAX_FOLLOWERS} logs are being followed, which is the limit. Close one of those streams."
        raise RefusedError("busy", message, {"Retry-After": "5"})
    services.followers += 1
    screen, seq, spoke, is_live = PrivacyFilter(records.config), 0, -math.inf, True
    try:
        while not services.stopping:
            # Once it is over, one more look finds the events that came in between.
            events, was_live = await records.store.events(session, start=seq + 1), is_live
            is_live = await goes_on(bool(events))
            if events:
                await screen.check(events)
                seq = events[-1].seq
            frames = await asyncio.to_thread(_frames_after, after, events) if events else ""
            if frames or time.monotonic() - spoke > KEEP_ALIVE_SECONDS:
                spoke = time.monotonic()
                yield frames or _KEEP_ALIVE
            if not (is_live or was_live):
                return
            await asyncio.sleep(POLL_SECONDS if is_live else 0)
        raise RefusedError("stopping", "The server is stopping. Connect again with `Last-Event-ID` once it is back.")
    finally:
        services.followers -= 1


def _frames_after(seq: int, events: list[ev.Event]) -> str:
    return "".join(_event_frame(each) for each in events if each.seq > seq)


def _event_frame(event: ev.Event) -> str:
    return f"id: {event.seq}\n" * bool(event.seq) + _frame(event.type, event.model_dump(mode="json"))


def _frame(name: str, data: dict[str, Any]) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
