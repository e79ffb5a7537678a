"""A session's scratch folder, with tool caches that commands can write to without changing the user's own."""

import os
import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from .paths import is_folder, real, within
from .policy import Policy
from .process import after_us

# The variable that moves each, and its usual place in the home folder.
_DISPOSABLE = {
    "XDG_CACHE_HOME": ".cache",
    "npm_config_cache": ".npm",
    "NPM_CONFIG_CACHE": ".npm",
    "PIP_CACHE_DIR": ".cache/pip",
    "UV_CACHE_DIR": ".cache/uv",
    "GOCACHE": ".cache/go-build",
    "CCACHE_DIR": ".cache/ccache",
    "BUN_INSTALL_CACHE_DIR": ".bun/install/cache",
}
# These hold settings and dependencies too, so read-only serves better than empty.
_STORES = {
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": ".gradle",
    "MAVEN_USER_HOME": ".m2",
}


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
    remover = await after_us(script)
    try:
        yield
    finally:
        assert remover.stdin
        remover.stdin.close()
        await remover.wait()


@dataclass(frozen=True)
class Cache:
    variable: str
    original: Path
    exists: bool
    # In the scratch folder: a copy-on-write layer over `original` if one can be mounted, else an empty folder.
    private: Path

    @property
    def is_disposable(self) -> bool:
        return self.variable in _DISPOSABLE or not self.exists


def find_caches(policy: Policy, scratch: Scratch) -> list[Cache]:
    caches: list[Cache] = []
    for variable, usual in (_DISPOSABLE | _STORES).items():
        chosen = policy.environment.get(variable, "").partition(os.pathsep)[0]
        path = real(policy.project / chosen if chosen else policy.user_folder / usual)
        follows_another = not chosen and any(
            usual.startswith(f"{other}/") for other in (_DISPOSABLE | _STORES).values()
        )
        if not (follows_another or within(path, policy.writable) or policy.user_folder.is_relative_to(path)):
            twin = next((cache.private for cache in caches if cache.original == path), None)
            caches.append(Cache(variable, path, is_folder(path), twin or scratch.folder(f"caches/{variable}")))
    return caches
