"""Showing the model the real text when its quotation is not in the file."""

import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from itertools import islice

from .outcomes import rewrite_offer
from .textfile import split_lines

SMALL_FILE_LINES = 120
SMALL_FILE_CHARACTERS = 4000
MAX_SHOWN_LINES = 24
MAX_SHOWN_WIDTH = 200
MAX_CLUES = 60
MAX_HITS = 200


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
