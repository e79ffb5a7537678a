"""Keeps the journal for undo. A change is written down before its call runs, so that a kill loses none of it."""

import asyncio
import secrets
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...tools.common.files import make_private
from ...tools.common.locks import FolderLock
from ...tools.sandbox.process import after_us
from ..cancellation import uninterrupted
from ..config import Config
from .checkpoints import Checkpoints
from .folder import project_folder
from .footprint import Footprint
from .git import GitError
from .journal import Change, Journal, RunChanges, read_run, write_run
from .workspace import Workspace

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


@dataclass(eq=False)
class Recording:
    """A change that is under way."""

    run: RunChanges
    footprint: Footprint
    change: Change
    # What the user should know before the call runs.
    warning: str = ""


class Recorder:
    def __init__(self, config: Config, workspace: Workspace) -> None:
        self.workspace = workspace
        self.journal = Journal(project_folder(config) / "runs")
        self.checkpoints = Checkpoints(config, workspace)
        self.copies = self.checkpoints.copies
        self._pending = Pending(project_folder(config) / "pending")
        self._open: set[Recording] = set()
        self._followers: set[asyncio.Task[None]] = set()
        self._wrecking: set[str] = set()
        # For the entries of background commands, which end when they will.
        self._turn = asyncio.Lock()

    async def begin(self, run: RunChanges, footprint: Footprint) -> Recording:
        if self.workspace.claim:
            await self.workspace.claim()
        await self.recover()
        return await uninterrupted(self._begin(run, footprint))

    async def end(
        self, entry: Recording, written: Sequence[str] = (), jobs: Collection[asyncio.Task[None]] = ()
    ) -> Change:
        """`written` is what the call itself says that it wrote, and `jobs` what it has left in the background.

        Raises OSError if the journal cannot be written.
        """
        self._open.discard(entry)
        if jobs:  # First, so that no write falls between the two.
            await self._follow(entry, jobs)
        change = await self._enter(entry.run, entry.change, written)
        await self._pending.remove(change)
        return change

    @asynccontextmanager
    async def recording(self, run: RunChanges, footprint: Footprint) -> AsyncIterator[Recording]:
        entry = await self.begin(run, footprint)
        try:
            yield entry
        finally:
            with suppress(OSError):
                await uninterrupted(self.end(entry))

    async def run_has_ended(self) -> None:
        """From now on, what changes beside a background command is as likely the user's doing."""
        async with self._turn:
            for entry in [entry for entry in self._open if entry.change.in_background and not entry.change.time]:
                entry.change = entry.change.model_copy(update={"time": time.time()})
                await self._cut(entry)

    async def catch_up(self) -> None:
        """Bring the journal up to this moment."""
        await self.recover()
        async with self._turn:
            for entry in [entry for entry in self._open if entry.change.in_background]:
                await self._cut(entry)

    async def recover(self) -> None:
        """Finish the record of the changes whose processes died."""
        with suppress(OSError):  # They stay for another try.
            async for run, change in self._pending.abandoned():
                await asyncio.to_thread(_remove_drafts, [self.workspace.project / name for name in change.named])
                await self._enter(run, change)

    async def close(self) -> None:
        """Background commands must have been stopped."""
        await asyncio.gather(*self._followers)
        for entry in list(self._open):
            with suppress(OSError):
                await self.end(entry)
        await self._pending.close()
        with suppress(GitError, OSError):  # Pruning can wait for another day.
            if await self.workspace.is_due_for_pruning():
                await self.workspace.git.prune(await asyncio.to_thread(self._prune))
        await self.workspace.close()

    async def _begin(self, run: RunChanges, footprint: Footprint, **facts: object) -> Recording:
        change, warning = await self.checkpoints.before(footprint)
        entry = Recording(run, footprint, change.model_copy(update=facts), warning)
        self._open.add(entry)
        try:
            await self._pending.put(run, entry.change)
        except OSError as error:
            entry.warning = f"Undo may miss this, as its journal cannot be written: {error.strerror}."
        return entry

    async def _follow(self, ended: Recording, jobs: Collection[asyncio.Task[None]]) -> None:
        """Go on recording for a call that has ended, until the `jobs` that it left in the background do."""
        entry = await self._begin(ended.run, ended.footprint, in_background=True)

        async def wait() -> None:
            await asyncio.wait(jobs)
            async with self._turn:
                with suppress(OSError):
                    await self.end(entry)

        self._followers.add(follower := asyncio.create_task(wait()))
        follower.add_done_callback(self._followers.discard)

    async def _enter(self, run: RunChanges, begun: Change, written: Sequence[str] = ()) -> Change:
        change, matters = await self.checkpoints.after(begun, written)
        if change.repository:  # From now on undo must know until when the run itself was at work there.
            self._wrecking.add(run.name)
        if matters or run.name in self._wrecking:
            await asyncio.to_thread(self.journal.add, run, change)
        return change

    async def _cut(self, entry: Recording) -> None:
        """Enter what a background command has done so far, and start a new change for the rest."""
        done, entry.change = entry.change, (await self.checkpoints.before(entry.footprint))[0]
        entry.change = entry.change.model_copy(update={"in_background": True, "time": done.time})
        with suppress(OSError):
            await self._pending.put(entry.run, entry.change)
            await self._pending.remove(await self._enter(entry.run, done))

    def _prune(self) -> set[str]:
        """Returns the fingerprints that are still needed."""
        needed: set[str] = set()
        for change, is_needed in self.journal.prune():
            if is_needed:
                needed |= {change.before, change.after} - {""}
            elif change.id:
                self.copies.remove(change.id)
        self.copies.prune()
        return needed


def _remove_drafts(paths: Sequence[Path]) -> None:
    """Those of writes that were cut off."""
    for folder in {path.parent for path in paths}:
        for draft in folder.glob(".aries-*.tmp"):
            draft.unlink(missing_ok=True)
