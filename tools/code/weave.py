"""Making the change from `search` to `replace` in lines that only resemble `search`.

Lines that the model did not change stay as the file has them, and so do comments that it never quoted.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher

from .diff import stretches
from .indentation import Translation
from .lexer import TokenLine
from .patch import Patch
from .tolerant import Match, Source

MAX_WEIGHED_PAIRS = 400

Pair = tuple[int | None, int | None]


class Weaver:
    def __init__(self, source: Source, search: list[TokenLine], replacement: list[TokenLine]) -> None:
        self._source, self._search, self._replacement = source, search, replacement
        self._pairs = list(_correspondence([each.text for each in search], [each.text for each in replacement]))

    def patch(self, match: Match) -> Patch:
        source, lines = self._source, match.lines
        new = "".join(f"{line}\n" for line in self._woven(match))
        start, end = source.starts[lines.start], source.starts[lines.stop]
        if end > len(source.text):  # The file has no final newline, and is not to get one.
            return Patch(start if new else max(start - 1, 0), end - 1, new.removesuffix("\n"))
        return Patch(start, end, new)

    def _woven(self, match: Match) -> Iterator[str]:
        present, done, deleting = self._source.lines, match.lines.start, False
        written = self._indented(match)
        for old, new in self._pairs:
            same = old is not None and new is not None and self._search[old].text == self._replacement[new].text
            if old is None or old not in match.places:
                if new is not None and not same:
                    yield written[new]
                continue
            place = match.places[old]
            unquoted = [line.text for line in present[done:place]]
            yield from filter(str.strip, unquoted) if deleting and new is None else unquoted
            done, deleting = place + 1, new is None
            if same:
                yield present[place].text
            else:
                becomes = None if new is None else (self._replacement[new], written[new])
                yield from _changed(present[place], self._search[old], becomes)

    def _indented(self, match: Match) -> list[str]:
        translation = Translation.of(match.indents, [*self._search, *self._replacement], self._source.style)
        written = [translation.line(line) for line in self._replacement]
        first = next((n for n, line in enumerate(self._replacement) if line.text.strip()), None)
        if match.bare_start and first is not None and not self._replacement[first].indent:
            indent = next(line.indent for line in self._source.lines[match.lines.start :] if line.text.strip())
            written[first] = indent + self._replacement[first].text
        return written


def _changed(real: TokenLine, quoted: TokenLine, becomes: tuple[TokenLine, str] | None) -> Iterator[str]:
    """What takes the place of the line `real`, with its comment if the model did not know of that."""
    unknown = real.comment if real.comment.split() != quoted.comment.split() else ""
    if becomes and unknown:
        line, text = becomes
        takes_comment = line.tokens and not line.in_string and not text.endswith("\\")
        if takes_comment and line.comment in ("", quoted.comment):
            yield text.rstrip().removesuffix(line.comment) + unknown
            return
        if line.comment.split() == unknown.split():
            unknown = ""
    if unknown:
        yield real.indent + unknown.strip()
    if becomes:
        yield becomes[1]


def _correspondence(old: list[str], new: list[str]) -> Iterator[Pair]:
    """Each line of either side once, in order, paired with the line that it was or becomes."""
    for _, was, now in stretches(old, new):
        yield from zip(was, now, strict=True) if len(was) == len(now) else _likest(old, new, was, now)


def _likest(old: list[str], new: list[str], was: range, now: range) -> Iterator[Pair]:
    if not 0 < len(was) * len(now) <= MAX_WEIGHED_PAIRS:
        yield from ((n, None) for n in was)
        yield from ((None, n) for n in now)
        return
    pairs = ((a, b) for a in was for b in now)
    a, b = max(pairs, key=lambda pair: SequenceMatcher(None, old[pair[0]][:200], new[pair[1]][:200]).quick_ratio())
    yield from _likest(old, new, range(was.start, a), range(now.start, b))
    yield a, b
    yield from _likest(old, new, range(a + 1, was.stop), range(b + 1, now.stop))
