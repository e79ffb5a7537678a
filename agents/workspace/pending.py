"""The changes that are under way, on disk, so that another process can finish their record after a kill."""

import asyncio
import secrets
import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from ...tools.common.files import make_private
from ...tools.common.locks import FolderLock
from ...tools.sandbox.process import after_us
from .journal import Change, RunChanges, read_run, write_run

_DIED = "died"


class Pending:
    """Each process has a folder of its own, which is locked for as long as it lives."""

    def __init__(self, folder: Path) -> None:
        self._own = folder / secrets.token_hex(6)
        self._lock = FolderLock(self._own)
        self._watcher: asyncio.subprocess.Process | None = None

    async def put(self, run: RunChanges, change: Change) -> None:
        if not self._watcher:
            await asyncio.to_thread(make_private, self._own)
            await self._lock.take()
            self._watcher = await after_us(f": > {shlex.quote(str(self._own / _DIED))}")
        entry = run.model_copy(update={"changes": (change,)})
        await asyncio.to_thread(write_run, self._own / f"{change.id}.json", entry)

    async def remove(self, change: Change) -> None:
        await asyncio.to_thread((self._own / f"{change.id}.json").unlink, missing_ok=True)

    async def abandoned(self) -> AsyncIterator[tuple[RunChanges, Change]]:
        """Those of dead processes, each with the time of death if that is known. Each is given only once."""
        for folder in await asyncio.to_thread(self._used_folders):
            lock = FolderLock(folder)
            try:
                if lock.try_to_take():
                    for entry in await asyncio.to_thread(_entries_in, folder):
                        yield entry
                    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
            finally:
                lock.release()

    async def close(self) -> None:
        if self._watcher:
            await self._watcher.communicate(b"\n")
            with suppress(OSError):  # What could not be entered in the journal stays for the next process.
                await asyncio.to_thread(self._own.rmdir)
            self._lock.release()
            self._watcher = None

    def _used_folders(self) -> list[Path]:
        """A new one is empty until its owner has locked it."""
        return sorted({file.parent for file in self._own.parent.glob("*/*")} - {self._own})


def _entries_in(folder: Path) -> list[tuple[RunChanges, Change]]:
    died = (folder / _DIED).stat().st_mtime if (folder / _DIED).exists() else 0
    runs = sorted(filter(None, map(read_run, folder.glob("*.json"))), key=lambda run: run.changes[0].began)
    return [(run, run.changes[0].model_copy(update={"time": run.changes[0].time or died})) for run in runs]
