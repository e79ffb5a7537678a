"""A model's corrections of one line: what they may look like, and what each could be cut down to."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

MAX_EDITS_TRIED_ALONE = 3
MAX_EXTRA = 4

_TOKEN = re.compile(r"""\s*(?:[\w$]+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[-+*/%=!<>&|]+|\S)""")
_FIRST_WORD = re.compile(r"[A-Za-z_]\w* ?", re.ASCII)


def pattern_for(line: str, longest: int) -> str:
    """A correction starts and ends as the line does. Left free, a model often gives the lines that follow, or advice.

    A server holds the JSON text to this, and not the string that it stands for, so escapes are spelt out.
    """
    start, end = found[0] if (found := _FIRST_WORD.match(line)) else "", ":" * line.endswith(":")
    # These begin a comment, a quotation, or the body of a condition.
    barred = "".join(mark for mark in f"#`{end}" if mark not in line.removesuffix(":"))
    return rf'^{start}([^"\\\n{barred}]|\\["\\]){{1,{longest}}}{end}$'


def nearest_first(old: str, corrections: Sequence[str], *, splits: bool) -> list[str]:
    """With `splits`, a few of their edits alone as well: the right edit often comes beside a wrong one."""

    def distance(new: str) -> float:
        return 1 - SequenceMatcher(None, _bare(_tokens(old)), _bare(_tokens(new))).ratio()

    singles = dict.fromkeys(line for each in corrections for line in _single_edits(old, each) if splits)
    extra = sorted((line for line in singles if line not in corrections), key=distance)[:MAX_EXTRA]
    return sorted(dict.fromkeys([*corrections, *extra]), key=distance)


def _single_edits(old_line: str, new_line: str) -> Iterator[str]:
    old, new = _tokens(old_line), _tokens(new_line)
    edits: list[tuple[int, int, list[str]]] = []
    for kind, a, b, c, d in SequenceMatcher(None, _bare(old), _bare(new), autojunk=False).get_opcodes():
        if kind == "replace" and b - a == d - c:
            edits += [(a + n, a + n + 1, [new[c + n]]) for n in range(b - a)]
        elif kind != "equal":
            edits.append((a, b, new[c:d]))
    if 1 < len(edits) <= MAX_EDITS_TRIED_ALONE:
        yield from ("".join([*old[:start], *tokens, *old[end:]]) for start, end, tokens in edits)


def _tokens(line: str) -> list[str]:
    """Each with the space before it."""
    return _TOKEN.findall(line)


def _bare(tokens: Sequence[str]) -> list[str]:
    return [each.strip().replace("'", '"') for each in tokens]
