"""Carrying the model's indentation over into the file's own."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from .lexer import TokenLine, indent_of

SAMPLE_CHARACTERS = 200_000

_OPENS = re.compile(r"(?:[:{(\[]|\b(?:do|then))$")
_CLOSES = re.compile(r"[})\]]|(?:else|elif|except|finally|end|fi|done)\b")
_DEFINES = re.compile(r"@|(?:def|class|async|func|fn|function|export|pub|if __name__)\b")


@dataclass(frozen=True)
class Style:
    # One level of indentation.
    unit: str
    only_tabs: bool

    @classmethod
    def of(cls, text: str) -> "Style":
        indents = [indent_of(line) for line in text[:SAMPLE_CHARACTERS].split("\n") if line.strip()]
        tabs = sum(indent.startswith("\t") for indent in indents)
        spaces = sum(indent.startswith("  ") for indent in indents)
        return cls("\t" if tabs > spaces else " " * _step(indents, 4), tabs > 0 and not spaces)


@dataclass(frozen=True)
class Translation:
    """From the model's indentation to the file's: by the levels that both have, and by steps from those."""

    known: dict[str, str]
    step: int
    unit: str

    @classmethod
    def of(cls, known: dict[str, str], written: Iterable[TokenLine], style: Style) -> "Translation":
        shifts = {width(ours) - width(theirs) for theirs, ours in known.items()}
        tabs = any("\t" in ours for ours in known.values()) or (style.unit == "\t" and not any(known.values()))
        unit = "\t" if tabs else style.unit.replace("\t", "    ")
        if len(known) > 1 and len(shifts) == 1 and not tabs:
            return cls(known, len(unit), unit)
        indents = [line.indent for line in written if line.tokens and not line.in_string]
        return cls(known, _step(indents, 0) or _step(["", *indents], width(unit)), unit)

    def __call__(self, indent: str) -> str:
        if indent in self.known:
            return self.known[indent]
        shallower = [each for each in self.known if width(each) <= width(indent)]
        base = max(shallower, key=width) if shallower else min(self.known, key=width)
        levels, spaces = divmod(width(indent) - width(base), self.step)
        ours = self.known[base]
        ours = ours + self.unit * levels if levels >= 0 else ours[: max(len(ours) + levels * len(self.unit), 0)]
        return ours + " " * spaces

    def line(self, line: TokenLine) -> str:
        if line.in_string:
            return line.text
        return self(line.indent) + line.text[len(line.indent) :] if line.text.strip() else ""


def width(indent: str) -> int:
    return len(indent.expandtabs(4))


def same_shape(pairs: list[tuple[str, str]]) -> bool:
    """Whether two indentations of the same lines nest them alike."""
    levels = sorted({(width(theirs), width(ours)) for theirs, ours in pairs})
    return all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(levels))


def is_relative(replacement: list[TokenLine], indent: str) -> bool:
    """Whether text for a place at `indent`, its first line unindented, was written as if that were the margin."""
    first = replacement[0]
    position, second = next(((n, line) for n, line in enumerate(replacement) if n and line.text.strip()), (0, first))
    if not position or second.in_string:
        return False
    if _OPENS.search(first.text.removesuffix(first.comment).rstrip()) and second.indent:
        return width(second.indent) <= width(indent)
    leaves_block = _CLOSES.match(second.text) or (position > 1 and _DEFINES.match(second.text))
    return not second.indent and not leaves_block


def _step(indents: list[str], default: int) -> int:
    """The commonest rise from one line to the next. Odd ones align a continued line, and are no level."""
    rises = Counter(rise for a, b in pairwise(map(width, indents)) if (rise := b - a) in (2, 3, 4, 8))
    return min(rises, key=lambda rise: (-rises[rise], rise), default=default)
