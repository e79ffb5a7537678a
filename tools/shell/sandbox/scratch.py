"""A session's scratch folder."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .paths import real, within
from .policy import Policy


@dataclass(frozen=True)
class Scratch:
    """Commands can write in the subfolders that they are given, and never in `root` itself."""

    root: Path

    @classmethod
    def create(cls, policy: Policy) -> "Scratch":
        parent = real(policy.environment.get("TMPDIR") or "/tmp")
        if within(parent, policy.writable) or not parent.is_dir():
            parent = real("/tmp")
        return cls(Path(tempfile.mkdtemp(prefix="aries-", dir=parent)))

    def folder(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    @property
    def removal(self) -> str:
        """A script. The second try is for read-only folders, and for commands that were still dying."""
        root = shlex.quote(str(self.root))
        return f"rm -rf {root} || {{ chmod -R u+rwX {root}; rm -rf {root}; }} || {{ sleep 1; rm -rf {root}; }}"
