"""Chat completions with a llama.cpp server that Aries starts, and starts again if it has died."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ....tools.common.files import make_private
from ...messages import Json, Message
from ..base import Listener, ModelInfo, NullListener, Reply, Request
from ..chat import ChatProvider
from ..failures import Failure, ProviderError
from ..ollama import DEFAULT_WINDOW
from .engine import Engine, longest_window

# A shorter prompt is not worth a file, and a longer one would take hundreds of megabytes.
TOKENS = range(100, 2000)


@dataclass(frozen=True)
class SavedPrefix:
    folder: Path
    model: Path
    # Posts to the server's one slot.
    slot: Callable[[str, Json], Awaitable[object]]

    async def load(self, request: Request, read: Callable[[Request], Awaitable[object]]) -> None:
        """Leave the start of `request` in the server's cache. If that fails, the request only takes longer."""
        start = Request(request.system.partition("\n\n")[0], [Message(role="user", text=".")], max_tokens=1)
        # A template may put tools first.
        if request.tools or start.estimated_tokens not in TOKENS:
            return
        with suppress(OSError, ProviderError):
            name, saved = await asyncio.to_thread(self._find, start.system)
            if not (saved and await self._restore(saved)):
                await read(start)
                part = self.folder / f"{_digest(self.model)}-{secrets.token_hex(8)}.part"
                await self.slot("save", {"filename": part.name})
                await asyncio.to_thread(self._keep_only, part, name)

    def _find(self, text: str) -> tuple[str, Path | None]:
        """A file's name ends in its checksum, since llama.cpp aborts on a damaged one."""
        model = self.model.stat()
        name = f"{_digest(self.model)}-{_digest(model.st_size, model.st_mtime_ns, text)}"
        return name, next((file for file in self.folder.glob(f"{name}-*") if file.name.endswith(_checksum(file))), None)

    async def _restore(self, saved: Path) -> bool:
        try:
            await self.slot("restore", {"filename": saved.name})
        except ProviderError:  # It is from another version of llama.cpp.
            await asyncio.to_thread(saved.unlink, missing_ok=True)
            return False
        return True

    def _keep_only(self, part: Path, name: str) -> None:
        part.chmod(0o600)
        saved = part.replace(self.folder / f"{name}-{_checksum(part)}")
        for other in set(self.folder.glob(f"{_digest(self.model)}-*")) - {saved}:
            other.unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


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
