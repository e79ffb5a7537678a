"""A session's scratch folder."""

import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from .paths import real, within
from .policy import Policy
from .process import after_us


@dataclass(frozen=True)
class Scratch:
    """Commands can write in the subfolders that they are given, and never in `root` itself."""

    root: Path

    @classmethod
    def create(cls, policy: Policy) -> "Scratch":
        return cls(Path(tempfile.mkdtemp(prefix="aries-", dir=temporary_folder(policy))))

    def folder(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path


def temporary_folder(policy: Policy) -> Path:
    """The system's, unless commands can write there."""
    folder = real(policy.environment.get("TMPDIR") or "/tmp")
    return folder if folder.is_dir() and not within(folder, policy.writable) else real("/tmp")


@asynccontextmanager
async def removed_afterwards(folder: Path) -> AsyncIterator[None]:
    """Remove `folder` when the block ends, or this process does."""
    root = shlex.quote(str(folder))
    # The later tries are for read-only folders, and for commands that were still dying.
    script = f"rm -rf {root} || {{ chmod -R u+rwX {root}; rm -rf {root}; }} || {{ sleep 1; rm -rf {root}; }}"
    janitor = await after_us(script)
    try:
        yield
    finally:
        assert janitor.stdin
        janitor.stdin.close()
        await janitor.wait()
