"""Tool output that is too long for the model, kept in files that it can read."""

import asyncio
import math
import re
import secrets
import time
from collections.abc import Callable, Mapping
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
        # The session and its next event. A file is named for them, so that it can go when they do.
        self.place: Callable[[], tuple[str, int]] = lambda: ("call", 0)

    async def save(self, text: str, path: Path | None = None) -> Path:
        return await asyncio.to_thread(self._save, text, path)

    def _save(self, text: str, path: Path | None) -> Path:
        make_private(self.folder)
        if path is None:
            self._prune()
            session, seq = self.place()
            path = self.folder / f"{session}-{seq}-{secrets.token_hex(4)}.txt"
        elif not path.exists():  # A background command must not bring back a log that was erased.
            return path
        write_atomically(path, self._redactor.text(text).encode(), new_mode=0o600)
        return path

    def _prune(self) -> None:
        with suppress(OSError):  # Another process may be doing the same.
            newest_first = sorted(((file.stat().st_mtime, file) for file in self.folder.glob("*.txt")), reverse=True)
            for rank, (written, file) in enumerate(newest_first):
                if rank >= KEPT_FILES or written < time.time() - KEPT_SECONDS:
                    file.unlink()


def forget(project_folder: Path, cuts: Mapping[str, int], mentions: Callable[[str], bool]) -> None:
    """Delete the outputs of these sessions from these events on. It blocks.

    A file whose name has no session goes if `mentions` finds that name in those events.
    """
    for file in project_folder.glob("outputs/*.txt"):
        named = re.match(r"(\w+)-(\d+)-", file.name)
        if int(named[2]) >= cuts.get(named[1], math.inf) if named else mentions(file.name):
            file.unlink(missing_ok=True)
