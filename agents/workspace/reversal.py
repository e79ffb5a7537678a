"""Taking changes back file by file, around whatever has been changed since."""

import asyncio
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...tools.files import write_atomically
from .git import ABSENT, Entry, ShadowGit
from .journal import Change


@dataclass
class Reversal:
    """What taking some changes back would do to the project as it is `now`."""

    now: str
    # For each file to be touched: as it is, and as it will be.
    files: dict[str, tuple[Entry, Entry]] = field(default_factory=dict)
    # Files that stay as they are, each with the reason.
    left: dict[str, str] = field(default_factory=dict)
    # The permissions of those that are recreated, where known.
    modes: dict[str, int] = field(default_factory=dict)

    def lines(self) -> list[str]:
        verbs = {
            path: "delete" if target == ABSENT else "recreate" if current == ABSENT else "restore"
            for path, (current, target) in self.files.items()
        }
        kept = [f"{'leave':<9}{path}: {why}" for path, why in sorted(self.left.items())]
        return [*(f"{verb:<9}{path}" for path, verb in sorted(verbs.items())), *kept]


CONFLICT = "it has been changed since, in the same place"
SWITCHED = "it changed with a switch of branch"
NOT_KEPT = "no copy was kept, as it is ignored, secret, very large or outside the project"


async def plan_reversal(git: ShadowGit, now: str, changes: Sequence[Change]) -> Reversal:
    reversal, present = Reversal(now), await git.entries(now)
    targets: dict[str, Entry] = {}
    for change in reversed(changes):
        reversal.left |= dict.fromkeys(change.uncovered, NOT_KEPT)
        reversal.modes |= change.modes
        for path, (before, after) in (await git.differences(change.before, change.after)).items():
            if path in change.revealed or path in reversal.left:
                continue
            current = targets.get(path, present.get(path, ABSENT))
            if change.switched:
                reversal.left[path] = SWITCHED
            elif target := before if current in (before, after) else await _merged(git, current, before, after):
                targets[path] = target
            else:
                reversal.left[path] = CONFLICT
    pairs = {path: (present.get(path, ABSENT), target) for path, target in targets.items() if path not in reversal.left}
    pairs = {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
    # What is replaced must have been kept too, or the undo could not itself be undone.
    missing = await git.missing({entry.blob for pair in pairs.values() for entry in pair if entry != ABSENT})
    for path, pair in pairs.items():
        if missing.intersection(entry.blob for entry in pair):
            reversal.left[path] = NOT_KEPT
        else:
            reversal.files[path] = pair
    return reversal


async def carry_out(git: ShadowGit, project: Path, reversal: Reversal) -> None:
    """A file that cannot be written moves to `left`."""
    blobs = await git.blobs({target.blob for _, target in reversal.files.values() if target != ABSENT})

    def write_all() -> None:
        # Deletions first: a folder may have to make room for a file.
        for path, (current, target) in sorted(reversal.files.items(), key=lambda item: item[1][1] != ABSENT):
            try:
                _put(project, path, current, target, blobs.get(target.blob, b""))
                if current == ABSENT and target.is_file and path in reversal.modes:
                    (project / path).chmod(reversal.modes[path])
            except OSError as error:
                del reversal.files[path]
                reversal.left[path] = error.strerror or str(error)

    await asyncio.to_thread(write_all)


async def _merged(git: ShadowGit, current: Entry, before: Entry, after: Entry) -> Entry | None:
    """`current` without the change from `before` to `after`, if the two changes do not meet."""
    if not all(entry.is_file for entry in (current, before, after)):
        return None
    mode = before.mode if current.mode == after.mode else current.mode
    blob = before.blob if current.blob == after.blob else await git.merge(current.blob, after.blob, before.blob)
    return Entry(mode, blob) if blob else None


def _put(project: Path, name: str, current: Entry, target: Entry, data: bytes) -> None:
    path = project / name
    if path.parent.resolve() != path.parent or (current == ABSENT and os.path.lexists(path)):
        raise OSError("something else is in its place now")
    if current != ABSENT and not (current.is_file and target.is_file):
        path.unlink()
    if target == ABSENT:
        with suppress(OSError):
            for folder in path.relative_to(project).parents[:-1]:
                (project / folder).rmdir()
    elif not target.is_file:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(data))
    else:
        write_atomically(path, data)
        if current.is_executable != target.is_executable:
            mode = stat.S_IMODE(path.stat().st_mode)
            path.chmod(mode | (mode & 0o444) >> 2 if target.is_executable else mode & ~0o111)
