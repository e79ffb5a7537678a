"""A named model, ready to ask: its provider, retries and prices."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ...tools.common.retry import GaveUpError, Retry, with_retries
from ..config import Config
from ..messages import Usage, tokens_in
from ..redaction import Redactor
from . import pricing
from .base import Listener, ModelInfo, Provider, Reply, Request, ResponseHook
from .catalog import adapter_for, endpoint_of, full_name, secrets_of
from .embedded.files import runnable_file
from .failures import Failure, ProviderError
from .limits import LimitedListener
from .reading import ReadingMeter

THINKING_TOKENS = 4096
# Where the server has not set it apart.
_INLINE = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)

T = TypeVar("T")

# Eight tries outlast a limit that is counted by the minute. A silent server has already cost a whole timeout.
TRIES = {Failure.PASSING: 5, Failure.RATE_LIMIT: 8, Failure.SILENT: 2}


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


class _EnoughError(Exception):
    pass


class _Watcher:
    """Hangs up on a local model once its reply has all that is wanted. It takes a second to write six tokens."""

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


class Model:
    def __init__(self, name: str, config: Config, *, on_response: ResponseHook | None = None) -> None:
        """Raises UsageError for an unknown provider or a missing key or file."""
        self.name = full_name(name, config)
        provider, _, name = self.name.partition("/")
        self.endpoint = endpoint_of(provider, config)
        self._served_as = str(runnable_file(name, config)) if provider == "embedded" else name
        self.settings = config.for_model(self.name, cloud=not self.endpoint.local and self.endpoint.name != "ollama")
        self._redactor = Redactor(secrets_of(config))
        self._provider: Provider | None = None
        self._info: ModelInfo | None = None
        self._listed_window = 0
        self._connecting = asyncio.Lock()
        self._on_response, self._thinking_room = on_response, ThinkingRoom()
        self._meter = ReadingMeter(self.name, config.home.data_folder)

    @property
    def local(self) -> bool:
        return self._info.local if self._info else self.endpoint.local

    @property
    def sees(self) -> bool:
        return self.endpoint.protocol != "embedded" and (not self._info or self._info.sees)

    @property
    def window(self) -> int:
        """In tokens; 0 if unknown."""
        return (self._provider.window if self._provider else 0) or self._listed_window

    async def load_adapter(self) -> type[Provider]:
        return await asyncio.to_thread(adapter_for, self.endpoint.protocol)

    async def connect(self) -> ModelInfo:
        async with self._connecting:
            return await self._connect()

    async def _connect(self) -> ModelInfo:
        if self._provider is None:
            adapter = await self.load_adapter()
            self._provider = adapter(self.endpoint, self._served_as, self.settings, self._on_response)
        if self._info is None:
            info = await self._provider.connect()
            if not info.local:
                self._listed_window = await asyncio.to_thread(pricing.listed_window, self.name)
            self._info = info
        return self._info

    async def ask(self, request: Request, listener: Listener, *, retries: bool = True) -> Reply:
        info = await self.connect()
        provider = self._provider
        assert provider
        if len(request.messages) == 1:  # A conversation is rebuilt from the log, and so is masked already.
            request = await asyncio.to_thread(self._masked, request)
        reading = await self._meter.begin(request) if info.local else None
        if reading and request.on_reading:
            request.on_reading(reading)
        limited = LimitedListener(self.endpoint.name, listener)

        async def send(request: Request) -> Reply:
            attempt = partial(complete_or_stop, provider, request, limited)
            return await (patiently(attempt, limited) if retries else attempt())

        if provider.caps_replies:
            reply = await self._thinking_room.ask(send, request, limited, can_think=info.thinks)
        else:
            reply = await send(request)
        if reading:
            await self._meter.note(reading.tokens, reply.reading_seconds or limited.silence)
        if (cost := pricing.set_price(self.settings, reply.usage)) is not None:
            reply.cost = cost
        elif reply.cost is None:
            reply.cost = 0 if self.local else await asyncio.to_thread(pricing.listed_price, self.name, reply.usage)
        return reply

    def _masked(self, request: Request) -> Request:
        messages = [
            message.model_copy(update={"text": self._redactor.text(message.text)}) for message in request.messages
        ]
        return replace(request, system=self._redactor.text(request.system), messages=messages)

    async def probe(self) -> None:
        if self._provider:
            await self._provider.probe()

    async def close(self) -> None:
        if self._provider:
            await self._provider.close()


async def patiently(attempt: Callable[[], Awaitable[T]], listener: Listener) -> T:
    try:
        return await with_retries(attempt, _retry_for, listener.retry)
    except GaveUpError as error:
        assert isinstance(error.failure, ProviderError)
        raise ProviderError(error.failure.kind, f"{error} Try again later.") from None


def _retry_for(error: BaseException) -> Retry | None:
    if isinstance(error, ProviderError) and error.kind in TRIES:
        return Retry(TRIES[error.kind], error.retry_after)
    return None
