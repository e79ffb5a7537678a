"""Where a command runs whose writes are thrown away."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .view import Layer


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
