"""The cascade: find `search` exactly, else whatever its whitespace, else whatever its comments and quotes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from . import exact, nearest
from .dialects import dialect_of
from .lexer import TokenLine
from .outcomes import EditRefusedError
from .patch import Patch, patched
from .textfile import TextFile, plain, split_lines
from .tolerant import Match, Source
from .weave import Weaver

MAX_MATCHES = 1_000_000
MAX_LISTED = 10


@dataclass(frozen=True)
class Spliced:
    file: TextFile
    level: str
    count: int


def splice(
    name: str, file: TextFile, search: str, replacement: str, *, everywhere: bool = False, room: int = 30_000
) -> Spliced:
    """Raises RefusedError, in about `room` characters, unless there is one sure way to make the edit."""
    search, replacement = plain(search), plain(replacement)
    if file.mark:
        search, replacement = search.removeprefix("\ufeff"), replacement.removeprefix("\ufeff")
    if not search:
        raise EditRefusedError(
            "miss", "`search` is empty. Quote the text to replace, or use write_file for a new file."
        )
    if search == replacement:
        raise EditRefusedError("applied", "`search` and `replace` are the same, so nothing would change.")
    edit = _Edit(name, file, search, replacement, everywhere)
    if spliced := edit.exactly() or edit.loosely():
        return spliced
    if (line := edit.line_of_replacement()) is not None:
        raise edit.applied(line)
    raise EditRefusedError("miss", f"`search` is not in {name}. {nearest.advice(name, file.text, search, room - 400)}")


class _Edit:
    def __init__(self, name: str, file: TextFile, search: str, replacement: str, everywhere: bool) -> None:
        self._file, self._text, self._dialect = file, file.text, dialect_of(name)
        self._search, self._replacement, self._everywhere = search, replacement, everywhere
        self._source: Source | None = None

    def exactly(self) -> Spliced | None:
        text, search, replacement = self._text, self._search, self._replacement
        found = exact.occurrences(text, search, overlapping=not self._everywhere)
        starts = list(islice(found, MAX_MATCHES + 1 if self._everywhere else MAX_LISTED + 1))
        if not starts:
            return None
        if len(starts) > MAX_MATCHES:
            raise EditRefusedError("size", f"`search` matches over {MAX_MATCHES:,} times. Use a command for this.")
        adds = search in replacement and search.split() != replacement.split()
        if adds and all(exact.is_covered(text, start, search, replacement) for start in starts):
            raise self.applied(text.count("\n", 0, text.find(replacement)))
        if not self._everywhere:
            if starts[1:]:
                raise _ambiguous(text.count("\n", 0, start) for start in starts)
            if exact.splits_a_word(text, starts[0], search):
                return None
        patches = exact.patches(text, starts, search, replacement, self._dialect)
        adapted = any(each.text != replacement or each.end - each.start != len(search) for each in patches)
        return Spliced(patched(self._file, patches), "whitespace" if adapted else "exact", len(patches))

    def loosely(self) -> Spliced | None:
        source = self._source = Source(self._text, self._dialect)
        search, replacement = source.scan(self._search), source.scan(self._replacement)
        for level in ("whitespace", "fuzzy"):
            if not (matches := source.find(search, fuzzy=level == "fuzzy")):
                continue
            if self._are_covered(source, matches, search, replacement):
                raise self.applied(matches[0].lines.start)
            if matches[1:] and not self._everywhere:
                raise _ambiguous(match.lines.start for match in matches)
            weaver = Weaver(source, search, replacement)
            patches: list[Patch] = []
            for patch in map(weaver.patch, matches):
                if patches and patch.start < patches[-1].end:
                    raise _ambiguous((match.lines.start for match in matches), "They overlap; quote the text exactly.")
                patches.append(patch)
            if (after := patched(self._file, patches)) == self._file:
                raise self.applied(matches[0].lines.start)
            return Spliced(after, level, len(patches))
        return None

    def line_of_replacement(self) -> int | None:
        """Where the file has the new text, if that can hardly be chance."""
        wanted = self._replacement.strip()
        # After a deletion, what is left of the search was in the file all along.
        if not re.search(r"\w", wanted) or (wanted in self._search and not self._leaves_no_trace(wanted)):
            return None
        starts = list(islice(exact.occurrences(self._text, wanted), MAX_LISTED))
        whole = [start for start in starts if not _inside_a_word(self._text, start, start + len(wanted))]
        lines = [self._text.count("\n", 0, start) for start in whole]
        if not lines and self._source:
            lines = [match.lines.start for match in self._source.find(self._source.scan(wanted), fuzzy=False)]
        return lines[0] if len(lines) == 1 or (lines and self._everywhere) else None

    def applied(self, line: int) -> EditRefusedError:
        shown = nearest.excerpt(split_lines(self._text), range(line, line + self._replacement.strip().count("\n") + 1))
        return EditRefusedError("applied", f"this edit seems to be already applied. The file has:\n{shown}")

    def _leaves_no_trace(self, kept: str) -> bool:
        gone = re.findall(r"\w+", self._search.replace(kept, " ", 1))
        return any(word not in self._text for word in gone[:1]) and kept.count("\n") > 0

    def _are_covered(
        self, source: Source, matches: list[Match], search: list[TokenLine], replacement: list[TokenLine]
    ) -> bool:
        """Whether the search matches only because what an earlier, equal edit wrote resembles it."""
        if [each.text.split() for each in search] == [each.text.split() for each in replacement]:
            return False
        if [(a.tokens, a.comment) for a in search] == [(b.tokens, b.comment) for b in replacement]:
            return False
        covered = {line for match in source.find(replacement, fuzzy=False) for line in match.lines}
        return all(covered.issuperset(match.lines) for match in matches)


def _inside_a_word(text: str, start: int, end: int) -> bool:
    return any(re.fullmatch(r"(?a)\w\w", text[max(edge - 1, 0) : edge + 1]) for edge in (start, end))


def _ambiguous(indexes: Iterable[int], way_out: str = "Quote more of the text, or set `all`.") -> EditRefusedError:
    numbers = [str(index + 1) for index in islice(indexes, MAX_LISTED + 1)]
    listed = ", ".join(numbers[:MAX_LISTED]) + (" and more" if numbers[MAX_LISTED:] else "")
    return EditRefusedError("ambiguous", f"`search` matches more than once (lines {listed}). {way_out}")
