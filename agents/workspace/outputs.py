"""Tool output that is too long for the model, kept in files that it can read."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from ...tools.common.files import make_private, write_atomically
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

    def own_folder(self) -> Path:
        return self.folder / self.place()[0]

    def may_read(self, path: Path) -> bool:
        """Another session's may be private. A name cannot be guessed, so a model that has one was given it."""
        return path.is_relative_to(self.own_folder()) or (path.is_relative_to(self.folder) and path.suffix == ".txt")

    async def save(self, text: str, path: Path | None = None) -> Path:
        return await asyncio.to_thread(self._save, text, path)

    def _save(self, text: str, path: Path | None) -> Path:
        if path is None:
            self._prune()
            make_private(self.own_folder())
            path = self.own_folder() / f"{self.place()[1]}-{secrets.token_hex(4)}.txt"
        elif not path.exists():  # A background command must not bring back a log that was erased.
            return path
        write_atomically(path, self._redactor.text(text).encode(), new_mode=0o600)
        return path

    def _prune(self) -> None:
        with suppress(OSError):  # Another process may be doing the same.
            newest_first = sorted(((file.stat().st_mtime, file) for file in self.folder.rglob("*.txt")), reverse=True)
            for rank, (written, file) in enumerate(newest_first):
                if rank >= KEPT_FILES or written < time.time() - KEPT_SECONDS:
                    file.unlink()
                    if file.parent != self.folder and not any(file.parent.iterdir()):
                        file.parent.rmdir()


def forget(project_folder: Path, cuts: Mapping[str, int], mentions: Callable[[str], bool]) -> None:
    """Delete the outputs of these sessions from these events on. It blocks.

    A file that lies in no session's folder goes if `mentions` finds its name in those events.
    """
    doomed = [file for file in project_folder.glob("outputs/*.txt") if mentions(file.name)]
    for session, start in cuts.items():
        files = project_folder.glob(f"outputs/{session}/*-*.txt")
        doomed += [file for file in files if int(file.name.partition("-")[0]) >= start]
    for file in doomed:
        file.unlink(missing_ok=True)
