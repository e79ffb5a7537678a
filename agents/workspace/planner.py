"""Working out how to take changes back file by file, around whatever has been changed since."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .copies import FOLDER, NO_FILE, OUTGROWN, Copies, Kept, stamp_of
from .git import ABSENT, ShadowGit, TreeEntry
from .journal import Change, naming
from .reversal import CONFLICT, LATE, NOT_KEPT, SHARED, SWITCHED, TOO_LARGE, Replacement, Reversal


@dataclass(frozen=True)
class AttributedStep:
    """What one change did to one file."""

    change: Change
    # In the fingerprints; None if they show no difference.
    entries: tuple[TreeEntry, TreeEntry] | None
    kept: Kept | None = None
    # The call names the file, or could write no other.
    is_certain: bool = True
    # Another run may have done it, or a part of it.
    is_shared: bool = False
    is_late: bool = False

    @property
    def sides(self) -> tuple[object, object]:
        return self.entries or (self.kept[:2] if self.kept else (ABSENT, ABSENT))


Steps = dict[str, list[AttributedStep]]


async def steps_of(
    git: ShadowGit, copies: Copies | None, changes: Sequence[Change], others: Collection[Change]
) -> Steps:
    """For each file, newest first. `others` are the changes that are not being taken back."""
    rivals = [other for other in others if any(_overlap(other, change) for change in changes)]
    seen = {id(change): await _differences(git, copies, change) for change in (*changes, *rivals)}
    steps: Steps = defaultdict(list)
    for change in reversed(changes):
        meanwhile = [other for other in (*changes, *rivals) if other is not change and _overlap(other, change)]
        for path, step in seen[id(change)].items():
            likelier = [
                other for rival in meanwhile if (other := seen[id(rival)].get(path)) and _is_likelier(other, step)
            ]
            if own := _without(step, likelier, [rival for rival in likelier if rival.change not in changes]):
                steps[path].append(own)
    return steps


async def _differences(git: ShadowGit, copies: Copies | None, change: Change) -> dict[str, AttributedStep]:
    pairs = await git.differences(change.before, change.after) if change.before and change.after else {}
    kept = await asyncio.to_thread(copies.of, change.id) if copies and change.id else {}
    is_named, late = naming(change), set(change.late)
    return {
        path: AttributedStep(
            change, pairs.get(path), kept.get(path), change.is_complete or is_named(path), is_late=path in late
        )
        for path in (pairs.keys() | kept.keys()) - set(change.revealed)
    }


def _overlap(one: Change, other: Change) -> bool:
    return bool(one.began and other.began) and one.began < other.time and other.began < one.time


def _is_likelier(other: AttributedStep, step: AttributedStep) -> bool:
    def rank(candidate: AttributedStep) -> tuple[bool, float]:
        return candidate.is_certain, candidate.change.began - candidate.change.time

    return rank(other) > rank(step)


def _without(
    step: AttributedStep, likelier: Sequence[AttributedStep], of_other_runs: Sequence[AttributedStep]
) -> AttributedStep | None:
    """`step` less those of the `likelier` ones that it begins or ends with. None if nothing is left of it."""
    before, after = step.sides
    rest = sorted(likelier, key=lambda other: other.change.time)
    rest = [other for other in rest if other.sides[1] != before and other.sides[0] != after]
    is_doubtful = any(not other.is_certain for other in rest if other in of_other_runs)
    while rest and rest[0].sides[0] == before:
        before = rest.pop(0).sides[1]
    while rest and rest[-1].sides[1] == after:
        after = rest.pop().sides[0]
    if is_doubtful or any(other in of_other_runs for other in rest):
        return replace(step, is_shared=True)
    if before == after:
        return None
    if (before, after) != step.sides and isinstance(before, TreeEntry) and isinstance(after, TreeEntry):
        return replace(step, entries=(before, after), kept=None)
    return step


# Given some paths, says which contents git's branches have had there.
Committed = Callable[[Collection[str]], Awaitable[set[tuple[str, str]]]]

# Given our blob, the base and theirs, gives the one with both changes.
Merge = Callable[[str, str, str], Awaitable[str | None]]

# A file that is there, and too large for a fingerprint.
_UNHASHED = TreeEntry("100644", "f" * 40)


@dataclass
class _File:
    """A file on its way back in time."""

    entry: TreeEntry
    # None once only its entry is known.
    stamp: str | None
    copy: Path | None = None

    def is_as_left_by(self, step: AttributedStep) -> bool:
        if step.kept and self.stamp == step.kept.after:
            return True
        # A fingerprint also lacks a file that is too large, which only a stamp tells from none.
        is_told_by_entry = not step.kept or self.entry != ABSENT or self.stamp is None
        return bool(step.entries and self.entry == step.entries[1]) and is_told_by_entry

    def is_as_found_by(self, step: AttributedStep) -> bool:
        if step.kept and step.kept.before != OUTGROWN:
            return self.stamp == step.kept.before
        return bool(step.entries and self.entry == step.entries[0] and (self.entry != ABSENT or not self.stamp))


class Planner:
    def __init__(
        self,
        git: ShadowGit,
        project: Path,
        copies: Copies | None = None,
        committed: Committed | None = None,
        merge: Merge | None = None,
    ) -> None:
        self._git = git
        self._project = project
        self._copies = copies
        self._committed = committed
        self._merge = merge or git.merge

    async def plan(self, now: str, steps: Steps) -> Reversal:
        reversal, present = Reversal(now), await self._git.entries(now) if now else {}
        stamps = await asyncio.to_thread(lambda: {path: stamp_of(self._project / path) for path in steps})
        switched = [path for path, some in steps.items() if any(step.change.switched for step in some)]
        committed = await self._committed(switched) if switched and self._committed else set()
        for path, some in steps.items():
            if any(step.is_late for step in some):
                reversal.left[path] = LATE
            if timely := [step for step in some if not step.is_late]:
                await self._plan_file(reversal, path, _File(present.get(path, ABSENT), stamps[path]), timely, committed)
        await self._find_what_has_no_copy(reversal, stamps)
        return reversal

    async def _plan_file(
        self,
        reversal: Reversal,
        path: str,
        file: _File,
        steps: Sequence[AttributedStep],
        committed: set[tuple[str, str]],
    ) -> None:
        entry, stamp = file.entry, file.stamp or NO_FILE
        reversal.is_exact &= file.is_as_left_by(steps[0])
        if file.is_as_found_by(steps[-1]):
            return
        why = await self._go_back(file, steps)
        if file.stamp is None and entry == ABSENT and stamp not in (NO_FILE, FOLDER):
            # It is there, but in no fingerprint. Only a stamp can have shown that it is as the run left it.
            entry, why = (_UNHASHED, why) if steps[0].kept else (entry, CONFLICT)
        if why := SWITCHED if _is_only_switched(path, steps, file, committed) else why:
            reversal.leave(path, why)
            return
        if file.stamp is None and file.entry != entry:
            reversal.files[path] = entry, file.entry
        elif file.stamp is not None and file.stamp != stamp:
            reversal.copies[path] = Replacement(stamp, file.stamp, file.copy)
        else:
            return
        for step in steps:
            if not step.is_certain:
                reversal.unsure.add(path)
            if path in step.change.modes:
                reversal.modes[path] = step.change.modes[path]

    async def _go_back(self, file: _File, steps: Sequence[AttributedStep]) -> str:
        """Returns why it cannot."""
        waiting = list(steps)
        # A background command's steps lie somewhere among the others.
        is_ordered = not any(step.change.in_background for step in steps)
        while waiting:
            step = waiting[0] if is_ordered else next(filter(file.is_as_left_by, waiting), waiting[0])
            waiting.remove(step)
            if step.is_shared:
                return SHARED
            if not (self._back_by_copy(file, step, step.kept) if step.kept else await self._back_by_entry(file, step)):
                return CONFLICT
        return ""

    def _back_by_copy(self, file: _File, step: AttributedStep, kept: Kept) -> bool:
        if file.stamp != kept.before:
            if not file.is_as_left_by(step):
                return False
            file.stamp = None if kept.before == OUTGROWN else kept.before
            file.copy = self._copies.folder_of(step.change.id) / kept.copy if self._copies and kept.copy else None
        file.entry = step.entries[0] if step.entries else file.entry
        return True

    async def _back_by_entry(self, file: _File, step: AttributedStep) -> bool:
        assert step.entries
        before, after = step.entries
        target = before if file.entry in step.entries else await self._merged(file.entry, before, after)
        if target:
            file.entry, file.stamp, file.copy = target, None, None
        return bool(target)

    async def _merged(self, current: TreeEntry, before: TreeEntry, after: TreeEntry) -> TreeEntry | None:
        """`current` without the change from `before` to `after`, if the two changes do not meet."""
        if not all(entry.is_file for entry in (current, before, after)):
            return None
        mode = before.mode if current.mode == after.mode else current.mode
        is_same = current.blob == after.blob
        blob = before.blob if is_same else await self._merge(current.blob, after.blob, before.blob)
        return TreeEntry(mode, blob) if blob else None

    async def _find_what_has_no_copy(self, reversal: Reversal, stamps: Mapping[str, str]) -> None:
        """A file that was only moved is its own copy. Any other is left."""
        moved = {stamps[path]: path for path in reversal.verbs}
        moved |= {now.blob: path for path, (now, _) in reversal.files.items()}
        # Without copies, what is replaced must be stored too, or that could not itself be undone.
        needed = {path: pair[1:] if self._copies else pair for path, pair in reversal.files.items()}
        blobs = {entry.blob for some in needed.values() for entry in some} - {ABSENT.blob}
        missing = await self._git.missing(blobs) if blobs else set()
        lost = {path: (some[-1].blob, NOT_KEPT) for path, some in needed.items() if missing & {e.blob for e in some}}
        lost |= await asyncio.to_thread(_without_copies, reversal)
        for path, (wanted, why) in lost.items():
            if self._copies and (holder := moved.get(wanted)):
                reversal.files.pop(path, None)
                reversal.copies[path] = Replacement(stamps[path], stamps[holder], self._project / holder)
            else:
                reversal.leave(path, why)


def _without_copies(reversal: Reversal) -> dict[str, tuple[str, str]]:
    """For each, the stamp that is wanted and why it cannot be had."""
    return {
        path: (replacement.then, NOT_KEPT if path in reversal.unsure else TOO_LARGE)
        for path, replacement in reversal.copies.items()
        if replacement.then not in (NO_FILE, FOLDER)
        and not (replacement.source and stamp_of(replacement.source) == replacement.then)
    }


def _is_only_switched(path: str, steps: Sequence[AttributedStep], file: _File, committed: set[tuple[str, str]]) -> bool:
    """Whether it came with another branch, and going back would bring no uncommitted work to light."""
    came_with_branch = any(s.change.switched and s.entries and (path, s.entries[1].blob) in committed for s in steps)
    return came_with_branch and (file.entry == ABSENT or (path, file.entry.blob) in committed)
