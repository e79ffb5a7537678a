"""Undo, redo and the diff of what runs have changed."""

import asyncio
import stat
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...tools.code.diff import unified_diff
from ...tools.code.textfile import TextFile
from ...tools.common.text import counted
from ..cancellation import uninterrupted
from ..errors import AriesError, StoreError
from . import git_backup
from .footprint import Footprint
from .git import ABSENT, GitError, TreeEntry, current_branch
from .journal import Change, RunChanges
from .planner import AttributedStep, Planner, Steps, steps_of
from .recorder import Recorder
from .reversal import MOVED_IN, NOT_KEPT, TOO_LARGE, Reversal, carry_out

MAX_FILES_DIFFED = 200
MAX_FILES_LISTED = 200

_UNSURE = "* It changed while a command ran that does not name it. If you saved it just then, your change goes too."


@dataclass(frozen=True)
class UndoProposal:
    """An undo or a redo that has been worked out, and not yet carried out."""

    runs: Sequence[RunChanges]
    reversal: Reversal
    redo: bool = False
    # None of the differences was these runs' own.
    is_void: bool = False

    @property
    def heading(self) -> str:
        what = f'"{self.runs[0].title}"' if len(self.runs) == 1 else counted(len(self.runs), "run")
        return f"{'Redo' if self.redo else 'Undo'} {what}"


def listing(reversal: Reversal) -> list[str]:
    lines = reversal.lines() or ["The files are already as they would be."]
    more = [f"… and {len(lines) - MAX_FILES_LISTED:,} more"] if lines[MAX_FILES_LISTED:] else []
    return [*lines[:MAX_FILES_LISTED], *more, *[_UNSURE] * bool(reversal.unsure)]


class Undo:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._journal, self._workspace = recorder, recorder.journal, recorder.workspace
        self._git, self._project = self._workspace.git, self._workspace.project

    async def last_run(self) -> UndoProposal:
        """The latest run that changed files and has not been undone."""
        for run in reversed(await self._standing()):
            if not (proposal := await self._propose([run])).is_void:
                return proposal
        raise AriesError("No run here has changes left to undo.")

    async def since(self, session: str, seq: int) -> UndoProposal | None:
        """A session's runs from one on; None if they changed nothing."""
        runs = [run for run in await self._standing() if run.session == session and run.seq >= seq]
        return await self._propose(runs) if runs else None

    async def redo(self) -> UndoProposal:
        runs = [run for run in await asyncio.to_thread(self._journal.runs) if run.undos]
        if not runs:
            raise AriesError("There is no undo to take back.")
        last = max((run.undos[-1] for run in runs), key=lambda change: change.time)
        return await self._propose([run for run in runs if run.undos[-1] == last], redo=True)

    async def apply(self, proposal: UndoProposal) -> Reversal:
        """Returns what was really done. Refuses if that would no longer be what was shown."""
        reversal, shown = (await self._propose(proposal.runs, redo=proposal.redo)).reversal, proposal.reversal
        if (reversal.files, reversal.copies) != (shown.files, shown.copies):
            raise AriesError("Those files have changed since they were listed, so nothing was done. Try again.")
        async with _explained():
            await uninterrupted(self._carry_out(proposal, reversal))
        return reversal

    async def diffs(self, session: str) -> list[tuple[str, str]]:
        """The name and diff of each file that the session changed. What others did in between or since is left out."""
        runs = [run for run in await self._standing() if run.session == session]
        if not runs or not (now := await self._workspace.fingerprint()):
            return []
        async with _explained():
            present = await self._git.entries(now)
            steps = await self._steps([change for run in runs for change in run.changes])
            pairs = [
                (path, old, new)
                for path, some in sorted(steps.items())
                for old, new in _stretches(some, present.get(path, ABSENT))
            ]
            shown = {entry.blob for _, *sides in pairs[:MAX_FILES_DIFFED] for entry in sides if entry != ABSENT}
            blobs = await self._git.blobs(shown) | {ABSENT.blob: b""}
        return await asyncio.to_thread(
            lambda: [(path, _diff(path, blobs.get(old.blob), blobs.get(new.blob))) for path, old, new in pairs]
        )

    async def _carry_out(self, proposal: UndoProposal, reversal: Reversal) -> None:
        """An undo is itself a change, which a redo takes back."""
        checkpoints = self._recorder.checkpoints
        replaced = [self._project / path for path in (*reversal.files, *reversal.copies)]
        touched = [self._project / path for path in reversal.permissions]
        begun, _ = await checkpoints.before(Footprint(removed=replaced, touched=touched))
        if reversal.repository:
            try:
                aside = checkpoints.copies.folder_of(begun.id) / "git"
                await asyncio.to_thread(git_backup.restore, *reversal.repository, aside)
            except OSError as error:
                reversal.repository = None
                reversal.leave(".git", error.strerror or str(error))
                reversal.failed.add(".git")
        await carry_out(self._git, self._project, reversal)
        done, _ = await checkpoints.after(begun)
        done = done.model_copy(update={"switched": False})
        for run in proposal.runs:
            await asyncio.to_thread(self._journal.save, _marked(run, done, proposal, has_failed=bool(reversal.failed)))

    async def _propose(self, runs: Sequence[RunChanges], *, redo: bool = False) -> UndoProposal:
        changes = runs[0].undos if redo else [change for run in runs for change in run.changes]
        now = await self._workspace.fingerprint()
        if not now and any(change.before for change in changes):
            raise AriesError(self._workspace.why_no_checkpoints())
        async with _explained():
            steps = await self._steps(changes)
            planner = Planner(self._git, self._project, self._recorder.copies, self._workspace.users_git.committed)
            reversal = await planner.plan(now, steps)
            for change in changes:
                reversal.left |= dict.fromkeys(change.uncovered, NOT_KEPT) | dict.fromkeys(change.moved_in, MOVED_IN)
            await asyncio.to_thread(self._plan_permissions, reversal, changes)
            await asyncio.to_thread(self._plan_repository, reversal, changes)
        branch = await asyncio.to_thread(current_branch, self._project)
        if changes[-1].branch not in ("", branch) and not reversal.is_exact:
            raise AriesError(
                f"Those changes were made on {changes[-1].branch}, and the project is now on {branch or 'no branch'}. "
                "Nothing was done; switch back first."
            )
        return UndoProposal(runs, reversal, redo, is_void=not (steps or reversal.left or reversal.verbs))

    def _plan_permissions(self, reversal: Reversal, changes: Sequence[Change]) -> None:
        for change in reversed(changes):
            for path, (before, after) in change.permissions.items():
                with suppress(OSError):
                    mode = reversal.permissions.get(path, stat.S_IMODE((self._project / path).lstat().st_mode))
                    if mode == after and path not in reversal.left:
                        reversal.permissions[path] = before

    def _plan_repository(self, reversal: Reversal, changes: Sequence[Change]) -> None:
        if not (wrecking := next((change for change in changes if change.repository), None)):
            return
        backup, repository = self._recorder.copies.folder_of(wrecking.id) / "git", Path(wrecking.repository)
        if not backup.is_dir():
            reversal.left |= {} if (repository / "HEAD").exists() else {".git": TOO_LARGE}
        elif git_backup.last_commit_time(repository) > max(change.time for change in changes):
            reversal.left[".git"] = f"it has had commits since. The old one is in {backup}"
        else:
            reversal.repository = backup, repository

    async def _steps(self, changes: Sequence[Change]) -> Steps:
        runs = await asyncio.to_thread(self._journal.runs)
        others = [change for run in runs for change in (*run.changes, *run.undos) if change not in changes]
        return await steps_of(self._git, self._recorder.copies, changes, others)

    async def _standing(self) -> list[RunChanges]:
        await self._recorder.catch_up()
        return [run for run in await asyncio.to_thread(self._journal.runs) if not run.undone_by]


def _marked(run: RunChanges, done: Change, proposal: UndoProposal, *, has_failed: bool) -> RunChanges:
    """After a failure the run stays where it is, so that the next try is for the same one."""
    if proposal.redo:
        return run if has_failed else run.model_copy(update={"undone_by": None, "partly_undone_by": ()})
    if has_failed:
        return run.model_copy(update={"partly_undone_by": (*run.partly_undone_by, done)})
    return run.model_copy(update={"undone_by": done})


@asynccontextmanager
async def _explained() -> AsyncIterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise StoreError(f"The checkpoints cannot be used: {error}") from None


def _stretches(steps: Sequence[AttributedStep], present: TreeEntry) -> list[tuple[TreeEntry, TreeEntry]]:
    """A file before and after each unbroken row of steps, oldest first. None if it is back at where it began."""
    found: list[tuple[TreeEntry, TreeEntry]] = []
    for old, new in (step.entries for step in reversed(steps) if step.entries):
        found.append((found.pop()[0] if found and found[-1][1] == old else old, new))
    return [(old, new) for old, new in found if old != new and found[0][0] != present]


def _diff(path: str, old: bytes | None, new: bytes | None) -> str:
    """Empty for what is binary or was not kept."""
    before, after = (None if data is None else TextFile.decode(data) for data in (old, new))
    return unified_diff(path, before.text, after.text) if before and after else ""
