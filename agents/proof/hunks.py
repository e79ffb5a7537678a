"""Cutting a change to the source into hunks that can be taken back one at a time. All of this blocks."""

import ast
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

from ...tools.code.diff import stretches
from ...tools.code.faults import MAX_PARSED_CHARACTERS
from ...tools.code.roles import is_prose, is_test
from ...tools.code.syntax import parse_module
from ...tools.common.text import one_line
from .change import Change, FileChange
from .model import Check, File, Tree
from .syntax import syntax_errors
from .trees import Trees

# How many neighbouring runs of changed lines may be joined, so that the file still parses without them.
MAX_JOINED = 4
MAX_TEXT_CHARACTERS = 160


@dataclass(frozen=True)
class Hunk:
    """A run of changed lines, or a change to a file as a whole."""

    path: str
    # In the new file, from 1.
    line: int
    # The first changed line, after "+" or "-"; or else what became of the file.
    text: str
    # Taking it back puts `_old` in the place of these bytes. With no span, it restores the file `_whole`.
    _span: tuple[int, int] | None = field(default=None, repr=False)
    _old: bytes = field(default=b"", repr=False)
    _whole: File | None = field(default=None, repr=False)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    def taken_back(self, change: Change) -> FileChange:
        """The file without this hunk, and with it."""
        new = change[self.path].new
        if not (new and self._span):
            return FileChange(self._whole, new)
        start, end = self._span
        return FileChange(replace(new, content=new.content[:start] + self._old + new.content[end:]), new)

    def tree(self, change: Change, check: Check) -> Tree:
        """The project without it. Tests that lie in the same file stay as they are."""
        return Trees.of({self.path: self.taken_back(change)}, check).before


def hunks_of(change: Change, checks: Sequence[Check], stop: Event) -> list[Hunk]:
    """Without those in tests, prose and comments. Once `stop` is set, the remaining files are one hunk each."""
    added = {sides.new for sides in change.values() if not sides.old}
    hunks = []
    for path, sides in sorted(change.items()):
        is_moved = not sides.new and sides.old in added
        if not (is_test(path) or is_prose(path) or is_moved):
            found = [Hunk(path, 1, "changed", _whole=sides.old)] if stop.is_set() else _split(path, sides, stop)
            hunks += [hunk for hunk in found if stop.is_set() or _is_source(hunk, change, checks)]
    return hunks


def _split(path: str, sides: FileChange, stop: Event) -> Iterator[Hunk]:
    old, new = sides.old, sides.new
    if not (old and new):
        yield Hunk(path, 1, "new file" if new else "deleted file", _whole=old)
    elif any(file.mode == "link" or b"\0" in file.content for file in (old, new)):
        yield Hunk(path, 1, "changed link" if "link" in (old.mode, new.mode) else "binary file", _whole=old)
    else:
        if old.mode != new.mode:
            yield Hunk(path, 1, "changed mode", _whole=replace(new, mode=old.mode))
        yield from _line_hunks(path, old, new, stop)


def _line_hunks(path: str, old: File, new: File, stop: Event) -> Iterator[Hunk]:
    old_lines = io.BytesIO(old.content).readlines()
    new_lines = io.BytesIO(new.content).readlines()
    runs = _changed_runs(old_lines, new_lines)

    def joined(count: int) -> Hunk:
        removed = old_lines[runs[0][0].start : runs[count - 1][0].stop]
        rows = range(runs[0][1].start, runs[count - 1][1].stop)
        start = sum(map(len, new_lines[: rows.start]))
        added = new_lines[rows.start : rows.stop]
        offset, text = _first_line(removed, added)
        line = max(min(rows.start + offset + 1, len(new_lines)), 1)
        return Hunk(path, line, text, (start, start + sum(map(len, added))), b"".join(removed))

    def parses_without(hunk: Hunk) -> bool:
        without = hunk.taken_back({path: FileChange(old, new)}).old
        return stop.is_set() or not syntax_errors({path: FileChange(new, without)}, trust_grammars=True)

    while runs:
        count = next((n for n in range(1, min(MAX_JOINED, len(runs)) + 1) if parses_without(joined(n))), 1)
        yield joined(count)
        del runs[:count]


def _changed_runs(old: list[bytes], new: list[bytes]) -> list[tuple[range, range]]:
    """The rows of each side. Line ends do not count."""
    keys = ([line.replace(b"\r\n", b"\n").decode("latin-1") for line in side] for side in (old, new))
    return [(old_rows, new_rows) for same, old_rows, new_rows in stretches(*keys) if not same]


def _first_line(removed: list[bytes], added: list[bytes]) -> tuple[int, str]:
    """The first that is not blank, and how far into the hunk it is."""
    for sign, lines in (("+", added), ("-", removed)):
        for offset, line in enumerate(lines):
            if text := line.decode("utf-8-sig", errors="replace").strip():
                return offset if sign == "+" else 0, one_line(f"{sign} {text}", MAX_TEXT_CHARACTERS)
    return 0, "blank lines"


def _is_source(hunk: Hunk, change: Change, checks: Sequence[Check]) -> bool:
    sides = hunk.taken_back(change)
    if hunk.path.endswith(".py") and _differ_only_in_docstrings(sides):
        return False
    return all(Trees.of({hunk.path: sides}, check).source_changed for check in checks or [Check("")])


def _differ_only_in_docstrings(sides: FileChange) -> bool:
    if not (sides.old and sides.new and sides.old.mode == sides.new.mode):
        return False
    try:
        is_short = max(len(sides.old.content), len(sides.new.content)) <= MAX_PARSED_CHARACTERS
        return is_short and _without_docstrings(sides.old.content) == _without_docstrings(sides.new.content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _without_docstrings(source: bytes) -> str:
    module = parse_module(source)
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(module)
