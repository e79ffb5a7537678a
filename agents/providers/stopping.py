"""Hanging up on a local model once its reply has all that is wanted. It takes a second to write six tokens."""

from collections.abc import Callable

from ..messages import Usage, tokens_in
from .base import Listener, Provider, Reply, Request


class _EnoughError(Exception):
    pass


class _Watcher:
    def __init__(self, listener: Listener, enough: Callable[[str], bool]) -> None:
        self._listener, self._enough = listener, enough
        self.warn, self.retry = listener.warn, listener.retry
        self.reply = Reply()

    async def text(self, piece: str) -> None:
        self.reply.text += piece
        await self._listener.text(piece)
        _, thinks, rest = self.reply.text.rpartition("<think>")
        if (not thinks or "</think>" in rest) and self._enough(rest.rpartition("</think>")[2]):
            raise _EnoughError

    async def thinking(self, piece: str) -> None:
        self.reply.thinking += piece
        await self._listener.thinking(piece)


async def complete_or_stop(provider: Provider, request: Request, listener: Listener) -> Reply:
    """A server counts tokens only at a reply's end, so those of one that is stopped are estimates."""
    if not (request.enough and provider.endpoint.local):
        return await provider.complete(request, listener)
    watcher = _Watcher(listener, request.enough)
    try:
        return await provider.complete(request, watcher)
    except _EnoughError:
        reply = watcher.reply
        reply.usage = Usage(input=request.estimated_tokens, output=tokens_in(reply.thinking + reply.text))
        return reply
