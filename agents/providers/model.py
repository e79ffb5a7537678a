"""A named model, ready to ask: its provider, retries and prices."""

import asyncio
from dataclasses import replace
from functools import partial
from importlib import import_module

from ..config import Config
from ..redaction import Redactor
from . import pricing
from .base import Listener, ModelInfo, Provider, Reply, Request, ResponseHook
from .catalog import endpoint_of, full_name, secrets_of
from .embedded.files import runnable_file
from .limits import LimitedListener
from .retry import patiently
from .stopping import complete_or_stop
from .thinking import ThinkingRoom

# Loaded on first use, since an SDK takes a second or more to import.
_ADAPTERS = {
    "ollama": ("ollama", "OllamaProvider"),
    "embedded": ("embedded.provider", "EmbeddedProvider"),
    "chat": ("chat", "ChatProvider"),
    "responses": ("openai_responses", "ResponsesProvider"),
    "anthropic": ("anthropic_messages", "AnthropicProvider"),
}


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
        module, name = _ADAPTERS[self.endpoint.protocol]
        adapter: type[Provider] = getattr(await asyncio.to_thread(import_module, f".{module}", __package__), name)
        return adapter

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
        limited = LimitedListener(self.endpoint.name, listener)

        async def send(request: Request) -> Reply:
            attempt = partial(complete_or_stop, provider, request, limited)
            return await (patiently(attempt, limited) if retries else attempt())

        if provider.caps_replies:
            reply = await self._thinking_room.ask(send, request, limited, can_think=info.thinks)
        else:
            reply = await send(request)
        if (cost := pricing.set_price(self.settings, reply.usage)) is not None:
            reply.cost = cost
        elif reply.cost is None:
            reply.cost = 0 if self.local else await asyncio.to_thread(pricing.listed_price, self.name, reply.usage)
        return reply

    def _masked(self, request: Request) -> Request:
        messages = [each.model_copy(update={"text": self._redactor.text(each.text)}) for each in request.messages]
        return replace(request, system=self._redactor.text(request.system), messages=messages)

    async def probe(self) -> None:
        if self._provider:
            await self._provider.probe()

    async def close(self) -> None:
        if self._provider:
            await self._provider.close()
