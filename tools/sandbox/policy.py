"""What the host asks of a sandbox."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .paths import real, within
from .view import Layer


class UnavailableError(Exception):
    """There can be no sandbox here. The message says why, and what mends it."""


@dataclass(frozen=True)
class Policy:
    """What commands may reach. Everything else is read-only, and secrets are hidden."""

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
        return replace(self, writable=tuple(map(real, self.writable)), readable=tuple(map(real, self.readable)))

    def program(self, name: str) -> str | None:
        """A program to run outside the sandbox, and so never one that a command could have planted."""
        folders = [Path(each) for each in self.environment.get("PATH", os.defpath).split(os.pathsep)]
        safe = [str(folder) for folder in folders if folder.is_absolute() and not within(real(folder), self.writable)]
        return shutil.which(name, path=os.pathsep.join(safe))


@dataclass(frozen=True)
class Enclosure:
    """Its commands read what others can, and write only in `folder` and to the tool caches."""

    project: Path
    # Where commands find their version of the project: over the project itself, or as a copy under `writable`.
    root: Path
    # Private, and made in `Sandbox.scratch_folder()`.
    folder: Path
    environment: Mapping[str, str]
    # How that version differs, relative to `root`: the regular files put there, and what is gone or now a link.
    written: tuple[str, ...] = ()
    displaced: tuple[str, ...] = ()
    # It has a /tmp of its own, and a network too unless the session has servers.
    is_apart: bool = False

    @property
    def is_overlay(self) -> bool:
        return self.root == self.project

    @property
    def writable(self) -> Path:
        """At the same path inside the sandbox and outside."""
        return self.folder / "w"

    @property
    def temporary(self) -> Path:
        """A copy's TMPDIR."""
        return self.writable / "tmp"

    def layer(self, name: str) -> Layer:
        """Blocks."""
        layer = Layer(self.folder / f"{name}.changes", self.folder / f"{name}.work")
        layer.changes.mkdir(exist_ok=True)
        layer.work.mkdir(exist_ok=True)
        return layer
