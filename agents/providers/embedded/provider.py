"""Chat completions with a llama.cpp server that Aries starts, and starts again if it has died."""

import asyncio
from dataclasses import replace
from pathlib import Path

from ..base import Listener, ModelInfo, Reply, Request
from ..chat import ChatProvider
from ..failures import Failure, ProviderError
from ..ollama import DEFAULT_WINDOW
from .engine import Engine
from .gguf import longest_window

# A connection breaks a moment before its process is seen to have ended.
DYING_SECONDS = 1


class EmbeddedProvider(ChatProvider):
    """Its `model` is the file's path."""

    _engine: Engine | None = None

    async def connect(self) -> ModelInfo:
        await self.close()
        path, wanted = Path(self.model), self.settings.num_ctx or DEFAULT_WINDOW
        window = min(wanted, await asyncio.to_thread(longest_window, path) or wanted)
        self._engine = await Engine.start(path, window, self.settings.request_timeout)
        self.endpoint = replace(self.endpoint, base_url=self._engine.address, key=self._engine.key)
        info = await super().connect()
        assert self._connection
        served, listed = await self._connection.fetch("/props"), await self._connection.fetch("/models")
        self.window = min(window, served["default_generation_settings"]["n_ctx"])
        return replace(info, local=True, parameters=listed["data"][0]["meta"]["n_params"])

    async def complete(self, request: Request, listener: Listener) -> Reply:
        if not (self._connection and self._engine and self._engine.running):
            await self.connect()
        assert self._engine
        try:
            return await super().complete(request, listener)
        except ProviderError as error:
            if error.kind in (Failure.PASSING, Failure.FINAL) and await self._engine.ends_within(DYING_SECONDS):
                raise self._engine.death() from None
            raise

    async def close(self) -> None:
        if self._engine:
            await self._engine.stop()
        await super().close()
        self._engine = self._connection = None
