"""Tool output that is too long for the model, kept in files that it can read."""

import asyncio
import secrets
import time
from contextlib import suppress
from pathlib import Path

from ...tools.files import make_private, write_atomically
from ..config import Config
from ..redaction import Redactor
from .folder import project_folder

KEPT_SECONDS = 7 * 86_400
KEPT_FILES = 100


class Outputs:
    def __init__(self, config: Config, redactor: Redactor) -> None:
        self.folder = project_folder(config) / "outputs"
        self._redactor = redactor

    async def save(self, text: str, path: Path | None = None) -> Path:
        return await asyncio.to_thread(self._save, text, path)

    def _save(self, text: str, path: Path | None) -> Path:
        make_private(self.folder)
        if path is None:
            self._prune()
        path = path or self.folder / f"{secrets.token_hex(4)}.txt"
        write_atomically(path, self._redactor.text(text).encode(), new_mode=0o600)
        return path

    def _prune(self) -> None:
        with suppress(OSError):  # Another process may be doing the same.
            newest_first = sorted(((file.stat().st_mtime, file) for file in self.folder.glob("*.txt")), reverse=True)
            for rank, (written, file) in enumerate(newest_first):
                if rank >= KEPT_FILES or written < time.time() - KEPT_SECONDS:
                    file.unlink()
