"""Saving files whole, privately, and one writer at a time. All of it blocks."""

import fcntl
import os
import secrets
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def make_private(folder: Path) -> None:
    """Create `folder` and its missing parents for the user alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def lock(descriptor: int, *, shared: bool = False, wait: bool = True) -> None:
    """Until the file is closed. Without `wait`, it raises BlockingIOError if another has the lock."""
    fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


def unlock(descriptor: int) -> None:
    """Closing is not enough while a child that has just been forked shares the descriptor."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Among threads and processes."""
    make_private(lock_file.parent)
    with os.fdopen(os.open(lock_file, os.O_RDWR | os.O_CREAT, 0o600)) as file:
        lock(file.fileno())
        yield


def write_atomically(
    path: Path, data: bytes, *, new_mode: int = 0o666, last_check: Callable[[], None] = lambda: None
) -> None:
    """Replace the file at a resolved `path` all at once, keeping its mode and, where permitted, its owner.

    `last_check` runs just before the swap, and calls it off by raising.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if path.exists() else None
    if before and not os.access(path, os.W_OK):
        raise PermissionError(13, "The file is read-only", str(path))
    draft = draft_beside(path)
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if before else new_mode)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if before:
                with suppress(PermissionError):
                    os.fchown(descriptor, before.st_uid, before.st_gid)
                _copy_attributes(path, descriptor)
                os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
            os.fsync(descriptor)
        last_check()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_beside(path: Path) -> Path:
    return path.with_name(f".aries-{secrets.token_hex(6)}.tmp")


def _copy_attributes(path: Path, descriptor: int) -> None:
    """Extended attributes, which hold access lists too."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(path):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(path, name))
