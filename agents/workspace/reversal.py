"""Working out how to take changes back file by file, around whatever has been changed since."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .attribution import Step, Steps
from .copies import FOLDER, NO_FILE, OUTGROWN, Copies, stamp_of
from .git import ABSENT, Entry, ShadowGit

CONFLICT = "it has been changed since, in the same place"
SWITCHED = "it changed with a switch of branch"
NOT_KEPT = "no copy was kept: it is ignored, secret or very large, and the command did not plainly name it"
TOO_LARGE = "no copy could be kept, or it has expired"
SHARED = "another run was changing the project at the same time, and may have done this"
LATE = "what was written there after the run had ended may be yours"

_UNHASHED = Entry("100644", "f" * 40)

# Given some paths, says which contents git's branches have had there.
Committed = Callable[[Collection[str]], Awaitable[set[tuple[str, str]]]]


@dataclass
class Reversal:
    """What taking some changes back would do to the project as it is `now`."""

    now: str
    # For each file to be touched: as it is, and as it will be.
    files: dict[str, tuple[Entry, Entry]] = field(default_factory=dict)
    # The same by their stamps, for files that no fingerprint holds; with the copy to put there.
    copies: dict[str, tuple[str, str, Path | None]] = field(default_factory=dict)
    # A git folder to bring back, and its backup.
    repository: tuple[Path, Path] | None = None
    # Files that stay as they are, each with the reason.
    left: dict[str, str] = field(default_factory=dict)
    # Those of them that could not be written, so that another try may succeed.
    failed: set[str] = field(default_factory=set)
    # Files that changed while a command ran which does not name them.
    unsure: set[str] = field(default_factory=set)
    # The permissions of those that are recreated, where known.
    modes: dict[str, int] = field(default_factory=dict)

    @property
    def verbs(self) -> dict[str, str]:
        sides = {path: (now != ABSENT, then != ABSENT) for path, (now, then) in self.files.items()}
        sides |= {path: (now != NO_FILE, then != NO_FILE) for path, (now, then, _) in self.copies.items()}
        sides |= {".git": (True, True)} if self.repository else {}
        verbs = {(True, True): "restore", (False, True): "recreate", (True, False): "delete"}
        return {path: verbs[each] for path, each in sorted(sides.items())}

    def lines(self) -> list[str]:
        """What stays comes first, so that a long list cannot push it out of sight."""
        left = [f"{'leave':<9}{path}: {why}" for path, why in sorted(self.left.items())]
        return [*left, *(f"{verb:<9}{path}{' *' * (path in self.unsure)}" for path, verb in self.verbs.items())]


@dataclass
class _File:
    """A file on its way back in time."""

    entry: Entry
    # None once only its entry is known.
    stamp: str | None
    copy: Path | None = None


class Planner:
    def __init__(
        self, git: ShadowGit, project: Path, copies: Copies | None = None, committed: Committed | None = None
    ) -> None:
        self._git, self._project, self._copies, self._committed = git, project, copies, committed

    async def plan(self, now: str, steps: Steps) -> Reversal:
        reversal, present = Reversal(now), await self._git.entries(now) if now else {}
        stamps = await asyncio.to_thread(lambda: {path: stamp_of(self._project / path) for path in steps})
        switched = [path for path, some in steps.items() if any(step.change.switched for step in some)]
        committed = await self._committed(switched) if switched and self._committed else set()
        for path, some in steps.items():
            current, timely = present.get(path, ABSENT), [step for step in some if not step.is_late]
            file = _File(current, stamps[path])
            why = await self._go_back(file, timely)
            if _is_only_switched(path, timely, file, committed):
                why = SWITCHED
            elif file.stamp is None and current == ABSENT and stamps[path] not in (NO_FILE, FOLDER):
                # It is there, but in no fingerprint. Only a stamp can have shown that it is as the run left it.
                current = _UNHASHED if timely[0].kept else current
                why = why or CONFLICT * (current == ABSENT != file.entry)
            if why or len(timely) < len(some):
                reversal.left[path] = why or LATE
            if why:
                continue
            if file.stamp is None and file.entry != current:
                reversal.files[path] = current, file.entry
            elif file.stamp not in (None, stamps[path]):
                reversal.copies[path] = stamps[path], file.stamp or NO_FILE, file.copy
            for step in timely:
                reversal.unsure |= set() if step.is_certain else {path}
                if path in step.change.modes:
                    reversal.modes[path] = step.change.modes[path]
        await self._leave_what_is_lost(reversal)
        reversal.unsure &= reversal.verbs.keys()
        return reversal

    async def _go_back(self, file: _File, steps: Sequence[Step]) -> str:
        """Returns why it cannot."""
        waiting = list(steps)
        while waiting:  # A background command's steps lie somewhere among the others.
            fitting = (each for each in waiting if each.sides[1] in (file.entry, file.stamp))
            step = next(fitting, waiting[0]) if any(each.change.in_background for each in waiting) else waiting[0]
            waiting.remove(step)
            if why := SHARED * step.is_shared or await self._take_back(file, step):
                return why
        return ""

    async def _take_back(self, file: _File, step: Step) -> str:
        if kept := step.kept:
            has_same_content = file.entry == step.sides[1] and (file.entry != ABSENT or file.stamp is None)
            is_as_left = file.stamp == kept.after or has_same_content
            if file.stamp != kept.before:
                if not is_as_left or not kept.can_be_restored:
                    return CONFLICT if not is_as_left else TOO_LARGE if step.is_certain else NOT_KEPT
                folder = self._copies.folder_of(step.change.id) if self._copies else Path()
                file.stamp, file.copy = kept.before, folder / kept.copy if kept.copy else None
            file.entry = step.entries[0] if step.entries else file.entry
            file.stamp = None if file.stamp == OUTGROWN else file.stamp
        elif step.entries:
            before, after = step.entries
            target = before if file.entry in (before, after) else await self._merged(file.entry, before, after)
            if not target:
                return CONFLICT
            file.entry, file.stamp, file.copy = target, None, None
        return ""

    async def _merged(self, current: Entry, before: Entry, after: Entry) -> Entry | None:
        """`current` without the change from `before` to `after`, if the two changes do not meet."""
        if not all(entry.is_file for entry in (current, before, after)):
            return None
        mode = before.mode if current.mode == after.mode else current.mode
        is_same = current.blob == after.blob
        blob = before.blob if is_same else await self._git.merge(current.blob, after.blob, before.blob)
        return Entry(mode, blob) if blob else None

    async def _leave_what_is_lost(self, reversal: Reversal) -> None:
        # Without copies, what is replaced must be stored too, or that could not itself be undone.
        needed = {path: {each.blob for each in pair[bool(self._copies) :]} for path, pair in reversal.files.items()}
        missing = await self._git.missing(set().union(*needed.values()) - {ABSENT.blob}) if needed else set()
        for path in [path for path, blobs in needed.items() if blobs & missing]:
            del reversal.files[path]
            reversal.left[path] = NOT_KEPT

        def spoilt() -> list[str]:
            return [path for path, (_, stamp, copy) in reversal.copies.items() if copy and stamp_of(copy) != stamp]

        for path in await asyncio.to_thread(spoilt):
            del reversal.copies[path]
            reversal.left[path] = TOO_LARGE


def _is_only_switched(path: str, steps: Sequence[Step], file: _File, committed: set[tuple[str, str]]) -> bool:
    """Whether it came with another branch, and going back would bring no uncommitted work to light."""
    came_with_branch = any(s.change.switched and s.entries and (path, s.entries[1].blob) in committed for s in steps)
    return came_with_branch and (file.entry == ABSENT or (path, file.entry.blob) in committed)
