"""A change that has not been made yet. It can be logged, tried in a scratch tree, and turned into tool calls."""

import hashlib
import io
import os
from collections.abc import Iterable

from ...tools import ToolError
from ...tools.code.diff import stretches, unified_diff
from ...tools.code.patch import rewritten
from ...tools.code.textfile import TextFile
from ...tools.code.walk import relative_name
from ...tools.contract import Record
from ..gate.boundary import Boundary
from ..messages import Call
from ..proof.model import File, Tree


class Splice(Record):
    """`text` takes the place of the rows from `start` up to `end`."""

    path: str
    # Of the text that the rows belong to; empty for a file that does not exist.
    digest: str
    start: int
    end: int
    text: str


# In the order of each file's rows.
Patch = tuple[Splice, ...]


def digest_of(text: str | None) -> str:
    return "" if text is None else hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def patch_between(path: str, before: str | None, after: str) -> Patch:
    new, digest = _lines(after), digest_of(before)
    if before is None:
        return (Splice(path=path, digest=digest, start=0, end=0, text=after),)
    return tuple(
        Splice(path=path, digest=digest, start=rows.start, end=rows.stop, text="".join(new[at.start : at.stop]))
        for same, rows, at in stretches(_lines(before), new)
        if not same and (rows or at)
    )


def patched(patch: Patch, path: str, source: str | None) -> str | None:
    """Raises ToolError if `source` is no longer what the patch was made for."""
    if not (splices := [each for each in patch if each.path == path]):
        return source
    if any(each.digest != digest_of(source) for each in splices):
        raise ToolError(f"{path} has changed meanwhile.")
    lines = _lines(source or "")
    for each in reversed(splices):
        lines[each.start : each.end] = [each.text]
    return "".join(lines)


def paths_in(patch: Patch) -> list[str]:
    return list(dict.fromkeys(each.path for each in patch))


def without(patch: Patch, paths: Iterable[str]) -> Patch:
    left_out = set(paths)
    return tuple(each for each in patch if each.path not in left_out)


def size_of(patch: Patch) -> int:
    """In lines, where one that takes another's place counts once."""
    return sum(max(each.end - each.start, len(_lines(each.text))) for each in patch)


def fingerprint(patch: Patch) -> str:
    return digest_of(repr(sorted((each.path, each.digest, each.start, each.end, each.text) for each in patch)))


def tree_of(patch: Patch, boundary: Boundary) -> Tree:
    """With each file's own encoding and line ends. It blocks, and raises ToolError."""
    tree = {}
    for path in paths_in(patch):
        target, file, text = _read(patch, path, boundary)
        content = rewritten(file or TextFile(), text).encode()
        is_executable = os.access(boundary.project / target, os.X_OK)
        tree[target] = File(content, "executable" if is_executable else "file")
    return tree


def diff_of(patch: Patch, boundary: Boundary) -> str:
    """It blocks, and raises ToolError."""
    files = (_read(patch, path, boundary) for path in paths_in(patch))
    return "".join(unified_diff(name, file.text if file else "", text) for name, file, text in files)


def call_for(patch: Patch, path: str, boundary: Boundary) -> Call:
    """The ordinary tool call that changes one of its files. It blocks, and raises ToolError."""
    _, file, text = _read(patch, path, boundary)
    if not file or not file.text.strip():
        return Call(id="", name="write_file", arguments={"path": path, "content": text})
    return edit_call(path, file.text, text)


def edit_call(path: str, before: str, after: str) -> Call:
    """The changed lines, with as many around them as it takes to occur only once."""
    old, new = _lines(before), _lines(after)
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    while True:
        search, replace = "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])
        if (search.strip() and before.find(search) == before.rfind(search)) or not (head or tail):
            return Call(id="", name="edit_file", arguments={"path": path, "search": search, "replace": replace})
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _read(patch: Patch, path: str, boundary: Boundary) -> tuple[str, TextFile | None, str]:
    """Where the path leads, what is there, and what it is to hold."""
    target = boundary.resolve(path, write=True)
    file = TextFile.read(target) if target.exists() else None
    return relative_name(target, boundary.project), file, patched(patch, path, file.text if file else None) or ""


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()
