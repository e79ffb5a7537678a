"""The memory folder: where each file belongs, and reading and writing them. Everything here blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.files import locked, make_private, write_atomically
from ..config import Config
from ..config.home import slug
from ..config.layers import GLOBAL_MEMORY
from ..errors import StoreError
from ..providers.catalog import secrets_of
from . import journal, markdown
from .model import GLOBAL, BrokenFileError, Memory
from .secret_screen import SecretScreen

DREAMS = "dreams"
MAX_DEPTH = 4


class MemoryFolder:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.root = config.home.data_folder / "memory"
        self.project = config.home.memory_scope(config.main.repository)
        self.scopes = (self.project, self.project if GLOBAL_MEMORY in config.closed else GLOBAL)
        self.screen = SecretScreen(secrets_of(config))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time, among threads and processes."""
        try:
            with locked(self.root / ".lock"):
                yield
        except OSError as error:
            raise StoreError(f"Cannot write {error.filename or self.root}: {error.strerror}.") from None

    def scan(self) -> dict[str, str]:
        """Every memory file of the two scopes, with a stamp that changes whenever it does."""
        return dict(found for scope in self.scopes for found in self._scan(scope, 0))

    def has_long_term(self) -> bool:
        return any(not journal.is_journal(path) for scope in self.scopes for path, _ in self._scan(scope, 0))

    def stamp(self, path: str) -> str | None:
        try:
            return _stamp(os.stat(f"{self.root}/{path}"))  # noqa: PTH116
        except OSError:
            return None

    def modified(self, path: str) -> float:
        """Of a file that is gone, its folder tells."""
        for place in (self.root / path, *(self.root / path).parents):
            with suppress(OSError):
                return max((status := place.stat()).st_mtime, status.st_ctime)  # A move changes only the second.
        return 0

    def read(self, path: str) -> str:
        """Raises BrokenFileError."""
        try:
            content = TextFile.read(self.root / path).text
        except (OSError, ToolError) as error:
            raise BrokenFileError(str(getattr(error, "strerror", error)).rstrip(".")) from None
        if self.screen.has_secret(content):
            raise BrokenFileError("it seems to hold a secret")
        return content

    def parse(self, path: str, content: str) -> list[Memory]:
        """Raises BrokenFileError."""
        if journal.is_journal(path):
            return journal.parse(path, content)
        return [markdown.parse(path, content, self._written(path))]

    def _written(self, path: str) -> float:
        try:
            return (self.root / path).stat().st_mtime
        except OSError:
            return 0

    def write(self, path: str, content: str | None) -> None:
        file = self.root / path
        if content is not None:
            make_private(file.parent)
            write_atomically(file.resolve(), content.encode(errors="replace"), new_mode=0o600)
            return
        file.unlink(missing_ok=True)
        if markdown.is_skill(path):
            with suppress(OSError):  # The user keeps other files there.
                file.parent.rmdir()

    def place_for(self, memory: Memory, scope: str) -> str:
        """A private memory's words stay out of its file's name, which others may come to see."""
        name = "-".join(filter(None, ["" if memory.private else slug(memory.text), slug(memory.id)]))
        return f"{scope}/skills/{name}/SKILL.md" if memory.kind == "procedure" else f"{scope}/{name}.md"

    def _scan(self, folder: str, depth: int) -> Iterator[tuple[str, str]]:
        try:
            entries = list(os.scandir(f"{self.root}/{folder}"))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise StoreError(f"Cannot read {error.filename}: {error.strerror}.") from None
        in_skill = any(entry.name.lower() == "skill.md" for entry in entries) and depth > 1
        for entry in entries:
            name = entry.name
            if name.startswith((".", "#")) or not name.isprintable() or (name == DREAMS and not depth):
                continue
            with suppress(OSError):  # An editor's draft that has just gone, or a link that leads nowhere.
                if entry.is_dir():
                    yield from self._scan(f"{folder}/{name}", depth + 1) if depth < MAX_DEPTH and not in_skill else ()
                elif name.lower() == "skill.md" if in_skill else name.lower().endswith(".md"):
                    yield f"{folder}/{name}", _stamp(entry.stat())


def scope_of(path: str) -> str:
    return GLOBAL if path.startswith(f"{GLOBAL}/") else "/".join(path.split("/")[:2])


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
