"""Which of the differences between two checkpoints were a change's own, when others were made at the same time."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from .copies import Copies, Kept
from .git import ABSENT, ShadowGit, TreeEntry
from .journal import Change, naming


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
