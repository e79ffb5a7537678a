"""The cascade: find `search` exactly, else whatever its whitespace, else whatever its comments and quotes.

After a miss, the model is shown the nearest real text.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice

from . import exact
from .lexer import TokenLine, dialect_of
from .notebook import cells_of, is_notebook
from .notebook_edit import editable, with_cells
from .outcomes import EditRefusedError, rewrite_offer
from .patch import Patch, patched
from .stray_text import refuse_markers, refuse_placeholders
from .textfile import TextFile, plain, split_lines
from .tolerant import Match, Source, TolerantPatcher

MAX_MATCHES = 1_000_000
MAX_LISTED = 10
SMALL_FILE_LINES = 120
SMALL_FILE_CHARACTERS = 4000
MAX_SHOWN_LINES = 24
MAX_SHOWN_WIDTH = 200
MAX_CLUES = 60
MAX_HITS = 200


@dataclass(frozen=True)
class Spliced:
    file: TextFile
    level: str
    count: int


def splice(
    name: str, file: TextFile, search: str, replacement: str, *, everywhere: bool = False, room: int = 30_000
) -> Spliced:
    """Raises EditRefusedError, in about `room` characters, unless there is one sure way to make the edit."""
    if not (is_notebook(name) and (cells := cells_of(file.text))):
        return _in_text(name, file, search, replacement, everywhere, room)
    text = editable(cells)
    if search not in text and '"' in search and search in file.text:  # It quotes the JSON, such as the metadata.
        spliced = _in_text(name, file, search, replacement, everywhere, room)
        try:
            json.loads(spliced.file.text)
        except ValueError as error:
            raise EditRefusedError("markers", f"{name} would no longer be JSON ({error}).") from None
        return spliced
    # With no room, a miss does not offer to write the whole file anew.
    spliced = _in_text(name, TextFile(text), search, replacement, everywhere, room=0)
    refuse_markers(name, text, spliced.file.text)
    refuse_placeholders(text, spliced.file.text)
    return replace(spliced, file=file.holding(with_cells(file.raw, cells, spliced.file.text)))


def _in_text(name: str, file: TextFile, search: str, replacement: str, everywhere: bool, room: int) -> Spliced:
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
    raise EditRefusedError("miss", f"`search` is not in {name}. {advice(name, file.text, search, room - 400)}")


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
        adapted = any(patch.text != replacement or patch.end - patch.start != len(search) for patch in patches)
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
            patcher = TolerantPatcher(source, search, replacement)
            patches: list[Patch] = []
            for patch in map(patcher.patch, matches):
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
        shown = excerpt(split_lines(self._text), range(line, line + self._replacement.strip().count("\n") + 1))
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


def advice(name: str, text: str, search: str, room: int) -> str:
    """What to do after a miss, with the text to do it from, in about `room` characters."""
    lines = split_lines(text)
    if not lines:
        return f"The file is empty. Leave edit_file aside, {rewrite_offer(name)}."
    near, column = _nearest(text, lines, search)
    where = f"The nearest text is at line {near.start + 1}." if near else "Nothing in it is like that."
    if len(lines) <= SMALL_FILE_LINES and len(text) <= SMALL_FILE_CHARACTERS:
        whole = "\n".join(_numbered(n, line) for n, line in enumerate(lines))
        if len(whole) <= room:
            return f"{where} Quote it exactly, {rewrite_offer(name)}, without line numbers. The whole file:\n{whole}"
    if not near:
        return f"{where} Read the file, or grep it."
    return f"{where} Quote it exactly, without line numbers:\n{excerpt(lines, near, column)}"


def excerpt(lines: list[str], wanted: range, column: int = 0) -> str:
    """The lines and one on either side, numbered. Long ones are shown around `column`."""
    shown = []
    for n in range(max(wanted.start - 1, 0), min(wanted.stop + 1, len(lines)))[:MAX_SHOWN_LINES]:
        start = max(min(column - MAX_SHOWN_WIDTH // 2, len(lines[n]) - MAX_SHOWN_WIDTH), 0)
        end = start + MAX_SHOWN_WIDTH
        shown.append(_numbered(n, "[...]" * (start > 0) + lines[n][start:end] + "[...]" * (end < len(lines[n]))))
    return "\n".join(shown)


def _numbered(index: int, line: str) -> str:
    return f"{index + 1} | {line}"


def _nearest(text: str, lines: list[str], search: str) -> tuple[range, int]:
    """Each line and word of the search votes for where the search would begin, the rare ones most."""
    wanted = split_lines(search.strip("\n"))
    clues = [(n, line.strip()[:200]) for n, line in enumerate(wanted) if line.strip()][: MAX_CLUES // 2]
    words = dict.fromkeys((n, word) for n, line in clues for word in re.findall(r"\w+", line))
    hits: list[tuple[int, int, float]] = []
    for n, clue in [*clues, *words][:MAX_CLUES]:
        starts = [found.start() for found in islice(re.finditer(re.escape(clue), text), MAX_HITS)]
        hits += [(start, n, min(len(clue), 20) / len(starts)) for start in starts]
    votes: defaultdict[int, float] = defaultdict(float)
    columns: defaultdict[int, Counter[int]] = defaultdict(Counter)
    line = done = line_start = 0
    for start, n, weight in sorted(hits):
        if passed := text.count("\n", done, start):
            line, line_start = line + passed, text.rfind("\n", done, start) + 1
        done, first = start, max(line - n, 0)
        votes[first] += weight
        columns[first][start - line_start] += round(weight * 100)

    def likeness(first: int) -> float:
        real = "\n".join(each.strip()[:200] for each in lines[first : first + min(len(wanted), 10)])
        return SequenceMatcher(None, real[:600], "\n".join(clue for _, clue in clues[:10])[:600]).ratio()

    # With no word in common, as after a typo, likeness alone has to tell.
    likely = sorted(votes, key=lambda first: -votes[first])[:5] or range(min(len(lines), 300))
    top = max(votes.values(), default=1)
    best = max(likely, key=lambda first: votes[first] / top + 2 * likeness(first))
    if not votes[best] and likeness(best) < 0.5:
        return range(0), 0
    return range(best, best + len(wanted)), max(columns[best], key=columns[best].__getitem__, default=0)
