"""Finding where a model's lines belong. It may write a whole function, a few lines of it, or the old line and the new.

A test run costs less than asking again, so where several places fit, each gives a candidate. It blocks.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from ...tools.code.faults import new_faults
from .excerpt import bare_lines

MAX_PLACES = 3
MAX_LINES = 120
# How many more or fewer lines than it has a piece may replace.
SLACK = 3
# How like the old lines the new must be, in itself and beside the best place.
LEAST_LIKENESS, LEAST_SHARE = 0.45, 0.8

_TOKEN = re.compile(r"""\w+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=!<>]=+|\S""")


@dataclass(frozen=True)
class _Line:
    row: int
    indent: str
    code: str

    @property
    def tokens(self) -> tuple[str, ...]:
        """A model changes spaces, quotes and semicolons as it copies."""
        found = _TOKEN.findall(self.code.removesuffix(";"))
        return tuple(f'"{each[1:-1]}"' if len(each) > 1 and each[0] == "'" else each for each in found)


# The rows from one up to another, and the lines to put there.
_Edit = tuple[int, int, list[str]]


class Placer:
    """Fits the lines that a model wrote into one file."""

    def __init__(self, path: str, source: str, rows: Sequence[int], *, likeness: float = LEAST_LIKENESS) -> None:
        """`rows` are those that the model was shown."""
        self._path, self._source, self._likeness = path, source, likeness
        self._lines = source.split("\n")
        shown = set(rows)
        self._old = [line for line in _code_lines(path, source) if line.row in shown]

    def versions(self, blocks: Sequence[str]) -> list[str]:
        """What the file could become, likeliest first. Each differs from it in code, and parses."""
        found: list[str] = []
        quoted: range | None = None
        for block in blocks:
            new = _code_lines(self._path, textwrap.dedent(block))
            if not new or len(new) > MAX_LINES:
                continue
            if same := self._quoted_by(new):
                quoted = same if len(same) < len(self._old) else None
                continue
            readings = [self._edits(quoted, new)] if quoted and len(new) <= len(quoted) + SLACK else []
            versions = (self._with(edits) for edits in [*readings, *self._readings(new)] if edits)
            sound = [each for each in dict.fromkeys(versions) if not new_faults(self._path, self._source, each)]
            found, quoted = [*found, *sound[:MAX_PLACES]], None
        return list(dict.fromkeys(found))

    def _quoted_by(self, new: list[_Line]) -> range | None:
        """The lines that it only repeats."""
        tokens, windows = [line.tokens for line in new], (range(n, n + len(new)) for n in range(len(self._old)))
        alike = (each for each in windows if [line.tokens for line in self._old[each.start : each.stop]] == tokens)
        return next((each for each in alike if not self._edits(each, new)), None)

    def _readings(self, new: list[_Line]) -> Iterator[list[_Edit]]:
        pieces, whole = _pieces(new), range(len(self._old))
        if len(pieces) > 1:
            edits = [edit for each in pieces for at in self._places(each)[:1] for edit in self._edits(at, each)]
            yield edits if all(a[1] <= b[0] for a, b in pairwise(edits)) else []
            return
        new = pieces[0] if pieces else []
        heading = next((n for n, line in enumerate(self._old) if new and line.tokens[:3] == new[0].tokens[:3]), None)
        is_headed = heading is not None and all(line.code.startswith("@") for line in self._old[:heading])
        if is_headed and len(new) > 1 and (2 * len(new) > len(whole) or len(whole) - len(new) <= SLACK):
            yield self._edits(whole[heading:], new)
            return
        places = self._places(new)
        yield from (self._edits(each, new) for each in places)
        # A guard resembles nothing, and goes before the line that it is most like, or first.
        if not is_headed and len(new) > 1:
            starts = [*(each.start for each in places[:1]), 1]
            yield from (self._edits(range(n, n), new) for n in starts if 0 < n < len(self._old))

    def _places(self, new: list[_Line]) -> list[range]:
        matcher = SequenceMatcher(None, [], [token for line in new for token in line.tokens], autojunk=False)
        old, scored = [line.tokens for line in self._old], []
        for size in range(max(len(new) - SLACK, 1), len(new) + SLACK + 1):
            for start in range(len(old) - size + 1):
                matcher.set_seq1([token for line in old[start : start + size] for token in line])
                if matcher.quick_ratio() >= self._likeness and (score := matcher.ratio()) >= self._likeness:
                    scored.append((score, range(start, start + size)))
        scored.sort(key=lambda pair: -pair[0])
        return [place for score, place in scored[: 2 * MAX_PLACES] if score >= scored[0][0] * LEAST_SHARE]

    def _edits(self, place: range, new: list[_Line]) -> list[_Edit]:
        """Only the lines that differ, so that comments, blank lines and what was not shown all stay."""
        old, first = self._old[place.start : place.stop], self._old[place.start]
        new = [_Line(each.row, _shifted(each.indent, new[0].indent, first.indent), each.code) for each in new]
        minds_indent = self._path.endswith(".py")
        before, after = ([(line.tokens, minds_indent and line.indent) for line in side] for side in (old, new))
        edits: list[_Edit] = []
        for kind, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            if kind != "equal":
                start = old[a].row if a < b else old[a - 1].row + 1 if a else first.row
                edits.append((start, start + (a < b), [line.indent + line.code for line in new[c:d]]))
                edits += [(line.row, line.row + 1, []) for line in old[a + 1 : b]]
        return edits

    def _with(self, edits: list[_Edit]) -> str:
        lines = list(self._lines)
        for start, end, new in reversed(edits):
            lines[start:end] = new
        return "\n".join(lines)


def _code_lines(path: str, text: str) -> list[_Line]:
    lines = enumerate(bare_lines(path, text))
    return [_Line(row, line[: len(line) - len(line.lstrip())], line.lstrip()) for row, line in lines if line]


def _pieces(lines: list[_Line]) -> list[list[_Line]]:
    """Between the marks of what it leaves out."""
    pieces: list[list[_Line]] = [[]]
    for line in lines:
        if line.code in ("...", "\u2026"):
            pieces.append([])
        else:
            pieces[-1].append(line)
    return [each for each in pieces if each]


def _shifted(indent: str, written: str, wanted: str) -> str:
    """`indent`, moved as far as `written` must be to become `wanted`."""
    if indent.startswith(written):
        return wanted + indent[len(written) :]
    return wanted[: max(len(wanted) - len(written) + len(indent), 0)]
