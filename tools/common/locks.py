"""Locks between the processes of one machine. The system lets go of one whose holder is killed."""

import asyncio
import os
from pathlib import Path

from .files import lock, unlock

LOOK_SECONDS = 0.05


class FolderLock:
    """On the folder itself, so that it leaves no file there."""

    def __init__(self, folder: Path, *, shared: bool = False) -> None:
        self._folder, self._shared = folder, shared
        self._handle: int | None = None

    async def __aenter__(self) -> None:
        await self.take()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    async def take(self) -> None:
        while self._handle is None and not self.try_to_take():  # noqa: ASYNC110 - A thread that waited could not be cancelled.
            await asyncio.sleep(LOOK_SECONDS)

    def is_taken(self) -> bool:
        """By another holder."""
        try:
            return not self.try_to_take()
        finally:
            self.release()

    def release(self) -> None:
        if self._handle is not None:
            unlock(self._handle)
            os.close(self._handle)
            self._handle = None

    def try_to_take(self) -> bool:
        try:
            self._handle = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
            lock(self._handle, shared=self._shared, wait=False)
        except BlockingIOError:
            self.release()
            return False
        except OSError:  # There is no such folder yet, or its file system has no locks.
            pass
        return True
