"""Which files may be touched. Paths are judged by where they lead, not by how they are written."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ...tools import ToolError
from ...tools.common.secret_files import is_secret_at
from ..config import Config
from ..config.project import PROJECT_FILE

MAX_PATH_CHARACTERS = 4096

_HOOKS_PATH = re.compile(r'^\s*hookspath\s*=\s*"?([^"\n]*[^"\s])', re.IGNORECASE | re.MULTILINE)


class OutsideError(ToolError):
    """The path is neither in the project nor in `allow_paths`."""


class Boundary:
    def __init__(self, config: Config) -> None:
        self.project, self.user_folder = config.project, config.user_folder
        # Where the user's own relative paths start. Those given to `resolve` start at the project.
        self.subfolder = config.subfolder
        opened = (self.real(path, config.settings_folder) for path in config.settings.allow_paths)
        self._open = [config.project, *opened]
        self._own = (config.home.config_folder, config.home.data_folder)
        self._origin = config.origin
        self._readable: list[Callable[[Path], bool]] = []

    def let_read(self, is_readable: Callable[[Path], bool]) -> None:
        self._readable.append(is_readable)

    def resolve(self, path: str, *, write: bool = False) -> Path:
        """The real location of `path`. Raises ToolError, with the reason, if it may not be touched."""
        real = self.real(path)
        # Changing a secret would show it in the diff, but a new one has nothing to show.
        if self.is_secret(real) and (not write or real.exists() or not real.is_relative_to(self.project)):
            raise ToolError(f"{self.shown(real)} holds secrets, which Aries never reads.")
        self.check_place(real, write=write)
        return real

    def check_place(self, real: Path, *, write: bool) -> None:
        if not write and any(is_readable(real) for is_readable in self._readable):
            return
        if any(real.is_relative_to(folder) and not self.project.is_relative_to(folder) for folder in self._own):
            raise ToolError(f"{real} is among Aries's own settings and data.")
        if not write and self._is_borrowed(real):
            return
        root = next((folder for folder in self._open if real.is_relative_to(folder)), None)
        if root is None and self._is_borrowed(real):
            raise OutsideError(f"{real} is only linked from the project itself, so it cannot be changed here.")
        if root is None:
            raise OutsideError(f"{real} is outside the project. The user can open it with `allow_paths`.")
        if not write:
            return
        if real.name.lower() == PROJECT_FILE or real == self.real(PROJECT_FILE):
            raise ToolError(f"{PROJECT_FILE} holds Aries's own settings, which only the user changes.")
        inside_git = ".git" in (part.lower() for part in real.relative_to(root).parts)
        if (inside_git and real.suffix != ".lock") or any(map(real.is_relative_to, self._git_controls())):
            raise ToolError(f"{self.shown(real)} is git's own. Its history, hooks and settings are protected.")

    def is_secret(self, real: Path) -> bool:
        return is_secret_at(real, self.user_folder)

    def real(self, path: str, folder: Path | None = None) -> Path:
        if len(path) > MAX_PATH_CHARACTERS or "\0" in path:
            raise ToolError(f"That is not a path: it has a NUL or more than {MAX_PATH_CHARACTERS} characters.")
        if path == "~" or path.startswith("~/"):
            path = f"{self.user_folder}{path[1:]}"
        return Path(os.path.realpath((folder or self.project) / os.path.expanduser(path)))  # noqa: PTH111

    def shown(self, real: Path) -> Path:
        return real.relative_to(self.project) if real.is_relative_to(self.project) else real

    def _is_borrowed(self, real: Path) -> bool:
        """Whether it is a file of the project that this worktree links to, such as an installed package."""
        origin = self._origin
        return bool(origin and real.is_relative_to(origin) and self.real(str(real.relative_to(origin))) == real)

    def _git_controls(self) -> list[Path]:
        """What makes git run programs, wherever a link or a setting has put it."""
        try:
            moved = _HOOKS_PATH.findall((self.project / ".git" / "config").read_text(errors="replace"))
        except OSError:
            moved = []
        places = map(self.real, [".git/hooks", ".git/config", "~/.gitconfig", "~/.config/git", *moved])
        return [place for place in places if not self.project.is_relative_to(place)]
