"""Undo, redo and the diff of what runs have changed."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ...tools.code.diff import unified_diff
from ...tools.code.textfile import TextFile
from ...tools.text import counted
from ..cancellation import uninterrupted
from ..errors import AriesError, StoreError
from .branch import current_branch
from .git import ABSENT, Entry, GitError
from .journal import Change, RunChanges
from .reversal import Reversal, carry_out, plan_reversal
from .workspace import Workspace

MAX_FILES_DIFFED = 200
NOT_COVERED = "Undo does not cover ignored, secret or very large files, git's history, or anything outside the project."


@dataclass(frozen=True)
class Proposal:
    """An undo or a redo that has been worked out, and not yet carried out."""

    runs: Sequence[RunChanges]
    reversal: Reversal
    redo: bool = False

    @property
    def heading(self) -> str:
        what = f'"{self.runs[0].title}"' if len(self.runs) == 1 else counted(len(self.runs), "run")
        return f"{'Redo' if self.redo else 'Undo'} {what}"


class Undo:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._journal, self._git = workspace, workspace.journal, workspace.git

    async def last_run(self) -> Proposal:
        """The latest run that changed files and has not been undone."""
        if not (runs := await self._standing()):
            raise AriesError(self._workspace.why_no_checkpoints() or "No run here has changes left to undo.")
        return await self._propose(runs[-1:])

    async def since(self, session: str, seq: int) -> Proposal | None:
        """A session's runs from one on; None if they changed nothing."""
        runs = [run for run in await self._standing() if run.session == session and run.seq >= seq]
        return await self._propose(runs) if runs else None

    async def redo(self) -> Proposal:
        runs = await asyncio.to_thread(self._journal.runs)
        last = max(filter(None, (run.undone_by for run in runs)), key=lambda change: change.time, default=None)
        if last is None:
            raise AriesError("There is no undo to take back.")
        return await self._propose([run for run in runs if run.undone_by == last], redo=True)

    async def apply(self, proposal: Proposal) -> Reversal:
        """Returns what was really done. Refuses if that would no longer be what was shown."""
        reversal = (await self._propose(proposal.runs, redo=proposal.redo)).reversal
        if reversal.files != proposal.reversal.files:
            raise AriesError("Those files have changed since they were listed, so nothing was done. Try again.")
        async with _explained():
            await uninterrupted(self._carry_out(proposal, reversal))
        return reversal

    async def diffs(self, session: str) -> list[tuple[str, str]]:
        """For each file that the session changed (or else the last run), its name and its diff up to now."""
        standing = await self._standing()
        runs = [run for run in standing if run.session == session] or standing[-1:]
        if not runs:
            return []
        async with _explained():
            present = await self._git.entries(await self._now())
            first: dict[str, Entry] = {}
            for change in reversed([change for run in runs for change in run.changes]):
                differences = await self._git.differences(change.before, change.after)
                first |= {path: pair[0] for path, pair in differences.items() if path not in change.revealed}
            pairs = [(path, old, present.get(path, ABSENT)) for path, old in sorted(first.items())]
            pairs = [(path, old, new) for path, old, new in pairs if old != new]
            shown = {entry.blob for _, *sides in pairs[:MAX_FILES_DIFFED] for entry in sides if entry != ABSENT}
            blobs = await self._git.blobs(shown) | {ABSENT.blob: b""}
        return await asyncio.to_thread(
            lambda: [(path, _diff(path, blobs.get(old.blob), blobs.get(new.blob))) for path, old, new in pairs]
        )

    async def _carry_out(self, proposal: Proposal, reversal: Reversal) -> None:
        await carry_out(self._git, self._workspace.project, reversal)
        branch = await asyncio.to_thread(current_branch, self._workspace.project)
        done = Change(before=reversal.now, after=await self._now(), time=time.time(), branch=branch)
        for run in proposal.runs:
            marked = run.model_copy(update={"undone_by": None if proposal.redo else done})
            await asyncio.to_thread(self._journal.save, marked)

    async def _propose(self, runs: Sequence[RunChanges], *, redo: bool = False) -> Proposal:
        changes = [change for run in runs for change in run.changes]
        if redo and runs[0].undone_by:
            changes = [runs[0].undone_by]
        branch = await asyncio.to_thread(current_branch, self._workspace.project)
        if changes[-1].branch not in ("", branch):
            raise AriesError(
                f"Those changes were made on {changes[-1].branch}, and the project is now on {branch or 'no branch'}. "
                "Nothing was done; switch back first."
            )
        async with _explained():
            return Proposal(runs, await plan_reversal(self._git, await self._now(), changes), redo)

    async def _standing(self) -> list[RunChanges]:
        return [run for run in await asyncio.to_thread(self._journal.runs) if not run.undone_by]

    async def _now(self) -> str:
        if now := await self._workspace.fingerprint():
            return now
        raise AriesError(self._workspace.why_no_checkpoints() or "The project cannot be checkpointed now.")


@asynccontextmanager
async def _explained() -> AsyncIterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise StoreError(f"The checkpoints cannot be used: {error}") from None


def _diff(path: str, old: bytes | None, new: bytes | None) -> str:
    """Empty for what is binary or was not kept."""
    before, after = (None if data is None else TextFile.decode(data) for data in (old, new))
    return unified_diff(path, before.text, after.text) if before and after else ""
