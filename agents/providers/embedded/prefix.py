"""The model's state after Aries's own rules, kept on disk so that the next launch need not read them again.

They are the system prompt's first paragraph. What follows is the user's, and is never saved: it may have to be erased.
"""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...messages import Json, Message
from ..base import Request
from ..failures import ProviderError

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
