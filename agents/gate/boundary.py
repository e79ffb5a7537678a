"""Which files a tool may touch. Paths are judged by where they lead, not by how they are written."""

import os
from pathlib import Path

from ...tools import ToolError
from ..config import Config

MAX_PATH_CHARACTERS = 4096


class Boundary:
    def __init__(self, config: Config) -> None:
        self.project = config.project
        self._open = [config.project, *(self._real(path) for path in config.settings.allow_paths)]
        self._own = (config.home.config_folder, config.home.data_folder)
        self._readable: list[Path] = []

    def let_read(self, folder: Path) -> None:
        self._readable.append(folder)

    def resolve(self, path: str, *, write: bool = False) -> Path:
        if len(path) > MAX_PATH_CHARACTERS or "\0" in path:
            raise ToolError(f"That is not a path: it has a NUL or more than {MAX_PATH_CHARACTERS} characters.")
        real = self._real(path)
        if not write and any(real.is_relative_to(folder) for folder in self._readable):
            return real
        if not any(real.is_relative_to(folder) for folder in self._open):
            raise ToolError(f"{real} is outside the project. The user can open it with `allow_paths`.")
        if any(real.is_relative_to(folder) and not self.project.is_relative_to(folder) for folder in self._own):
            raise ToolError(f"{real} is among Aries's own settings and data.")
        return real

    def _real(self, path: str) -> Path:
        return Path(os.path.realpath(self.project / os.path.expanduser(path)))  # noqa: PTH111
