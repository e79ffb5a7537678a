"""Chat completions with a llama.cpp server that Aries starts, and starts again if it has died."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....tools.common.files import make_private
from ...messages import Json
from ..base import Listener, ModelInfo, NullListener, Reply, Request
from ..chat import ChatProvider
from ..failures import Failure, ProviderError
from ..ollama import DEFAULT_WINDOW
from .engine import Engine
from .gguf import longest_window
from .prefix import SavedPrefix

# A connection breaks a moment before its process is seen to have ended.
DYING_SECONDS = 1


class EmbeddedProvider(ChatProvider):
    """Its `model` is the file's path."""

    _engine: Engine | None = None
    # Until the engine's first request.
    _prefix: SavedPrefix | None = None

    @cached_property
    def _loading_prefix(self) -> asyncio.Lock:
        """A request that took the slot meanwhile would be saved in the prefix's place."""
        return asyncio.Lock()

    async def connect(self) -> ModelInfo:
        await self.close()
        path, wanted = Path(self.model), self.settings.num_ctx or DEFAULT_WINDOW
        window = min(wanted, await asyncio.to_thread(longest_window, path) or wanted)
        folder = await asyncio.to_thread(_made, self.endpoint.prefix_folder)
        self._engine = await Engine.start(path, window, self.settings.request_timeout, folder)
        self._prefix = SavedPrefix(folder, path, self._slot) if folder else None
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
        complete = super().complete
        try:
            async with self._loading_prefix:
                prefix, self._prefix = self._prefix, None
                if prefix:
                    await prefix.load(request, lambda start: complete(start, NullListener()))
            return await complete(request, listener)
        except ProviderError as error:
            if error.kind in (Failure.PASSING, Failure.FINAL) and await self._engine.ends_within(DYING_SECONDS):
                raise self._engine.death() from None
            raise

    async def _slot(self, action: str, body: Json) -> None:
        assert self._connection
        await self._connection.fetch(f"/slots/0?action={action}", body)

    async def close(self) -> None:
        if self._engine:
            await self._engine.stop()
        await super().close()
        self._engine = self._connection = None


def _made(folder: Path | None) -> Path | None:
    """The model also runs where nothing can be written."""
    with suppress(OSError):
        if folder:
            make_private(folder)
            return folder
    return None
