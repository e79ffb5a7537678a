"""What the host asks of a sandbox."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .paths import real, within


class UnavailableError(Exception):
    """There can be no sandbox here. The message says why, and what mends it."""


@dataclass(frozen=True)
class Policy:
    project: Path
    user_folder: Path
    environment: Mapping[str, str]
    # None leaves it to the platform.
    enabled: bool | None = None
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    # Files that stay read-only although they lie in a writable folder.
    guarded: tuple[Path, ...] = ()
    # The host's own folders.
    hidden: tuple[Path, ...] = ()
    ports: tuple[int, ...] = ()
    sockets: tuple[Path, ...] = ()
    # Secret files and folders that commands may read after all.
    secrets: tuple[Path, ...] = ()
    # Where Go keeps what it has built from one session to the next, if the user's own cache cannot be shown.
    go_cache: Path | None = None
    # Gives one more readable folder, which changes with the session.
    outputs: Callable[[], Path] | None = None

    def resolved(self) -> "Policy":
        """With links followed. Done once, so that a command cannot widen a grant by planting a link."""
        return replace(
            self,
            writable=tuple(map(real, self.writable)),
            readable=tuple(map(real, self.readable)),
        )

    def program(self, name: str) -> str | None:
        """A program to run outside the sandbox, and so never one that a command could have planted."""
        folders = [Path(each) for each in self.environment.get("PATH", os.defpath).split(os.pathsep)]
        safe = [str(each) for each in folders if each.is_absolute() and not within(real(each), self.writable)]
        return shutil.which(name, path=os.pathsep.join(safe))
