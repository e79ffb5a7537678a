"""Merging two changes to one file. Unlike git, it takes changes to neighbouring lines, since tests judge the result."""

import re
from itertools import pairwise
from typing import NamedTuple

from ..workspace.git import GitError, ShadowGit

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Hunk(NamedTuple):
    """The base's lines from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


async def merge_blobs(git: ShadowGit, ours: str, base: str, theirs: str) -> str | None:
    """None if both change the same lines or add at the same place, or a side is binary or was not kept."""
    if merged := await git.merge(ours, base, theirs):
        return merged
    blobs = await git.blobs({ours, base, theirs})
    try:
        sides = [_hunks(await git("diff", "-U0", base, side), _lines(blobs[side])) for side in (ours, theirs)]
    except (GitError, KeyError):
        return None
    hunks = sorted({*sides[0], *sides[1]})
    if not all(sides) or any(_meet(first, second) for first, second in pairwise(hunks)):
        return None
    lines = _lines(blobs[base])
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    if not all(line.endswith(b"\n") for line in lines[:-1]):
        return None
    return (await git("hash-object", "-w", "--stdin", stdin=b"".join(lines))).decode().strip()


def _hunks(diff: bytes, new: list[bytes]) -> list[Hunk]:
    hunks = []
    for header in _HEADER.finditer(diff):
        old_at, removed, new_at, added = (int(number or 1) for number in header.groups())
        # Git counts from 1, and names an empty range by the line before it.
        start, first = old_at - bool(removed), new_at - bool(added)
        hunks.append(Hunk(start, start + removed, tuple(new[first : first + added])))
    return hunks


def _meet(first: Hunk, second: Hunk) -> bool:
    """Lines that are added beside another's change may belong to what that replaced, so they meet it."""
    is_insertion = first.start == first.end or second.start == second.end
    return second.start < first.end + is_insertion


def _lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
