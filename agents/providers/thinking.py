"""Short replies from a model that thinks although it was told not to."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from .base import Listener, Reply, Request

THINKING_TOKENS = 4096
# Where the server has not set it apart.
_INLINE = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)


class ThinkingRoom:
    """Once thinking has used up a reply, that request and all later ones get room for it and lose their stop."""

    def __init__(self) -> None:
        self._needed = False

    async def ask(
        self, send: Callable[[Request], Awaitable[Reply]], request: Request, listener: Listener, *, can_think: bool
    ) -> Reply:
        if not request.forbids_thinking:
            return await send(request)
        if self._needed:
            return await _with_room(send, request)
        first = _set_apart(await send(request))
        answered = first.calls or (first.text.strip() and not (first.cut_off and first.thinking.strip()))
        if answered or not (first.thinking.strip() or can_think):
            return first
        await listener.retry("The model cannot answer without thinking, so Aries is giving it room for that.", 0)
        second = await _with_room(send, request)
        self._needed = bool(second.thinking.strip())
        second.usage += first.usage
        return second


async def _with_room(send: Callable[[Request], Awaitable[Reply]], request: Request) -> Reply:
    longest = (request.max_tokens or 0) + THINKING_TOKENS
    reply = _set_apart(await send(replace(request, max_tokens=longest, stop=None, room_to_think=True)))
    if request.stop and request.stop in reply.text:
        reply.text, reply.cut_off = reply.text.partition(request.stop)[0], False
    return reply


def _set_apart(reply: Reply) -> Reply:
    if inline := _INLINE.match(reply.text):
        reply.thinking, reply.text = reply.thinking + inline[1], reply.text[inline.end() :]
    return reply
