"""The looser levels of the cascade. They compare whole lines, token by token."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from .dialects import Dialect
from .exact import occurrences
from .indentation import Style, same_shape
from .lexer import TokenLine, scan, without_quote_style
from .outcomes import EditRefusedError
from .textfile import split_lines

MAX_TOLERANT_CHARACTERS = 5_000_000
MAX_CHECKED_LINES = 500_000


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
