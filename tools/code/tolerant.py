"""The looser levels of the cascade. They compare whole lines, token by token."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from .diff import stretches
from .exact import occurrences
from .indentation import Style, Translation, same_shape
from .lexer import Dialect, TokenLine, scan, without_quote_style
from .outcomes import EditRefusedError
from .patch import Patch
from .textfile import split_lines

MAX_TOLERANT_CHARACTERS = 5_000_000
MAX_CHECKED_LINES = 500_000
MAX_WEIGHED_PAIRS = 400

Pair = tuple[int | None, int | None]


@dataclass(frozen=True)
class Match:
    # For each line of the search that is in the file, the line that it is there.
    places: dict[int, int]
    # The file's indentation for each one in the search.
    indents: dict[str, str]
    # The first line was quoted from its first word, and the others with their indentation.
    bare_start: bool

    @cached_property
    def lines(self) -> range:
        return range(min(self.places.values()), max(self.places.values()) + 1)


class Source:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self.dialect = text, dialect
        self.lines = self.scan(text) if len(text) <= MAX_TOLERANT_CHARACTERS else []
        self.style = Style.of(text)
        self.starts = [0, *accumulate(len(line.text) + 1 for line in self.lines)]

    def scan(self, text: str) -> list[TokenLine]:
        return scan(split_lines(text), self.dialect)

    def find(self, search: list[TokenLine], *, fuzzy: bool) -> list[Match]:
        """Every match, overlapping ones too."""
        # Half of a block comment cannot be kept or dropped by itself, so one that is quoted has to be right.
        blocks = any(line.in_block for line in search)
        wanted, present = (list(self._keys(lines, fuzzy, blocks)) for lines in (search, self.lines))
        if not any(search[n].tokens or search[n].comment for n, _ in wanted):
            return []
        # With a character for each distinct line, the search is one for a substring.
        letters = {key: chr(n) for n, key in enumerate(dict.fromkeys(key for _, key in wanted), 1)}
        needle, haystack = ("".join(letters.get(key, "\0") for _, key in keys) for keys in (wanted, present))
        matches = []
        for tried, start in enumerate(occurrences(haystack, needle, overlapping=True)):
            if tried * len(wanted) > MAX_CHECKED_LINES:
                raise EditRefusedError("ambiguous", "`search` is like very many places. Quote one of them exactly.")
            places = {n: present[start + offset][0] for offset, (n, _) in enumerate(wanted)}
            if match := self._match(search, places):
                matches.append(match)
        return matches

    def _keys(self, lines: list[TokenLine], fuzzy: bool, blocks: bool) -> Iterator[tuple[int, Hashable]]:
        for n, line in enumerate(lines):
            if not fuzzy:
                yield n, (line.tokens, tuple(line.comment.split()))
            elif line.tokens and (blocks or not line.in_block):
                quoted = '"' in line.text or "'" in line.text
                yield n, without_quote_style(line.tokens, self.dialect) if quoted else line.tokens

    def _match(self, search: list[TokenLine], places: dict[int, int]) -> Match | None:
        """None if the lines nest differently, which in some languages makes them other code."""
        both = [(search[n], self.lines[place]) for n, place in places.items() if not search[n].in_string]
        code = [pair for pair in both if pair[0].tokens and pair[0].tokens != ("\0",)]
        pairs = [(a.indent, b.indent) for a, b in code or [pair for pair in both if pair[0].comment]]
        rest, could_be_bare = pairs[1:], len(pairs) > 1 and not pairs[0][0] and bool(pairs[0][1])
        bare = could_be_bare and (all(a == b for a, b in rest) or (not same_shape(pairs) and all(a for a, _ in rest)))
        if not same_shape(rest if bare else pairs):
            return None
        return Match(places | dict(self._asides(search, places)), dict(rest if bare else pairs), bare)

    def _asides(self, search: list[TokenLine], places: dict[int, int]) -> Iterator[tuple[int, int]]:
        """The comments and blank lines of the search that are in the file too, beside the same code."""
        first = min(places)
        yield from self._beside(search, first, places[first], -1)
        for n, place in places.items():
            if n + 1 not in places:
                yield from self._beside(search, n, place, 1)

    def _beside(self, search: list[TokenLine], n: int, place: int, way: int) -> Iterator[tuple[int, int]]:
        while 0 <= (n := n + way) < len(search) and not search[n].tokens:
            other = place + way
            while 0 <= other < len(self.lines) and not self.lines[other].tokens and abs(other - place) < 50:
                if self.lines[other].comment.split() == search[n].comment.split():
                    yield n, (place := other)
                    break
                if not search[n].comment:
                    break  # A blank line further off says nothing about this one.
                other += way


class TolerantPatcher:
    """Changes lines that only resemble `search`. What the model left alone or never quoted stays as the file has it."""

    def __init__(self, source: Source, search: list[TokenLine], replacement: list[TokenLine]) -> None:
        self._source, self._search, self._replacement = source, search, replacement
        self._pairs = list(_correspondence([each.text for each in search], [each.text for each in replacement]))

    def patch(self, match: Match) -> Patch:
        source, lines = self._source, match.lines
        new = "".join(f"{line}\n" for line in self._new_lines(match))
        start, end = source.starts[lines.start], source.starts[lines.stop]
        if end > len(source.text):  # The file has no final newline, and is not to get one.
            return Patch(start if new else max(start - 1, 0), end - 1, new.removesuffix("\n"))
        return Patch(start, end, new)

    def _new_lines(self, match: Match) -> Iterator[str]:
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
