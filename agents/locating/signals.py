"""The signs that a unit is the one to change, each from 0 to 1, and how much each counts."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from threading import Lock
from typing import Any
from weakref import finalize

from ..repomap.outline import MAX_REQUEST_CHARACTERS, request_paths, request_words
from .model import FaultEvidence
from .units import Unit

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

MAX_ROWS = 5
MAX_WORDS = 300
LONG_ROWS = 100

# Fitted to real fixes and rounded; tests/benchmarks/locating.py scores them. Those fixes were all to functions, so
# `function` has half of its fitted weight.
WEIGHTS = {
    # The request, the failure's message and the search terms.
    "rare_words": 2.5,
    "words_in_file": 2.5,
    "text_in_name": 1.0,
    "text_in_place": 2.0,
    "named": 2.5,
    "owner_named": 2.5,
    "file_named": 2.0,
    # The failing tests.
    "title_in_name": 1.0,
    "title_in_source": 2.5,
    "test_in_source": 1.5,
    "test_names": 1.0,
    "frame": 2.5,
    "coverage": 5.5,
    "covered": 2.5,
    # The unit itself.
    "size": 3.0,
    "function": 1.0,
    "aside": -3.0,
}

_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_CODE = re.compile(r"(?<=[`.])\w+|\w+(?=[(`]|\.\w)|\w*(?:_|[a-z][A-Z])\w*", re.ASCII)
# Folders that by convention hold code other than the product's own.
_ASIDE = re.compile(r"(^|/)(_?examples?|docs?|bench(marks?)?|_?vendor|third_party|dist)/|\.d\.ts$")

Signal = Mapping[int, float]


class TextSearch:
    """BM25 over short texts, by SQLite. Its methods block, and may be called from any thread."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._db, self._lock = sqlite3.connect(":memory:", check_same_thread=False), Lock()
        finalize(self, self._db.close)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content = '', tokenize = 'porter unicode61')")
        with self._db:
            insert = "INSERT INTO texts (rowid, text) VALUES (?, ?)"
            self._count = self._db.executemany(insert, enumerate(map(_spaced, texts))).rowcount

    def scores(self, words: Iterable[str]) -> dict[int, float]:
        """By position, the BM25 of the texts that hold any of `words`."""
        wanted = " OR ".join(map(_phrase, words))
        return scaled(dict(self._matching("rowid, -bm25(texts)", wanted))) if wanted else {}

    def rare_words(self, words: Iterable[str]) -> dict[int, float]:
        """Like `scores`, but one rare word outweighs many usual ones, and length is not held against a text."""
        found: defaultdict[int, float] = defaultdict(float)
        for word in words:
            holders = self._matching("rowid", _phrase(word))
            for (position,) in holders:
                found[position] += math.log((self._count + 1) / len(holders)) ** 2
        return scaled(found)

    def _matching(self, columns: str, query: str) -> list[Any]:
        with self._lock:
            return self._db.execute(f"SELECT {columns} FROM texts WHERE texts MATCH ?", [query]).fetchall()


def scaled(scores: Mapping[int, float]) -> dict[int, float]:
    """So that the best has 1."""
    best = max(scores.values(), default=0) or 1
    return {position: score / best for position, score in scores.items()}


def _phrase(word: str) -> str:
    """The parts of an identifier have to be found side by side."""
    return '"{}"'.format(_spaced(word).replace('"', " "))


def _spaced(text: str) -> str:
    """With `parseURL` as two words. SQLite itself splits at underscores."""
    return _HUMP.sub(" ", text)


class Signals:
    """Units are known by their position."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = units
        self._sources = TextSearch(f"{unit.comment}\n{unit.source}" for unit in units)
        self._names = TextSearch(unit.name for unit in units)
        self._places = TextSearch(f"{unit.path.rpartition('.')[0]} {unit.owner}" for unit in units)
        self._by_name = _positions(unit.name for unit in units)
        self._by_owner = _positions(unit.owner for unit in units)
        self._by_path = _positions(unit.path for unit in units)
        self._files = TextSearch("\n".join(units[n].source for n in inside) for inside in self._by_path.values())

    def scores(self, text: str, terms: Sequence[str], evidence: FaultEvidence) -> list[float]:
        scores = [0.0] * len(self._units)
        for name, signal in self.measure(text, terms, evidence).items():
            for position, value in signal.items():
                scores[position] += WEIGHTS[name] * value
        return scores

    def measure(self, text: str, terms: Sequence[str], evidence: FaultEvidence) -> dict[str, Signal]:
        text = " ".join([*terms, text])[:MAX_REQUEST_CHARACTERS]
        code = list(dict.fromkeys(_CODE.findall(text)))[:MAX_WORDS]
        words = list(dict.fromkeys([*request_words(text), *code]))
        mentions = dict.fromkeys(_NAME.findall(text), 0.4) | dict.fromkeys(code, 1.0)
        titles = request_words(" ".join([*evidence.test_names, *(PurePosixPath(f).stem for f in evidence.test_files)]))
        coverage = self._coverage(evidence)
        files, by_file = list(self._by_path.values()), self._files.scores([*words, *titles])
        # What a test calls is a guess at what it runs, and misleads once that is known.
        guessed_titles, guessed_names = ((), ()) if coverage else (titles, evidence.test_words)
        units = list(enumerate(self._units))
        return {
            "text_in_name": self._names.scores(words),
            "text_in_place": self._places.scores(words),
            "rare_words": self._sources.rare_words(words),
            "words_in_file": {n: score for file, score in by_file.items() for n in files[file]},
            "named": _shared(self._by_name, mentions),
            "owner_named": {n: weight for name, weight in mentions.items() for n in self._by_owner.get(name, ())},
            "file_named": {n: 1 for path in request_paths(text) for n in self._in_file(path)},
            "title_in_name": self._names.scores(guessed_titles),
            "title_in_source": self._sources.scores(titles),
            "test_in_source": self._sources.scores(evidence.test_words[:MAX_WORDS]),
            "test_names": _shared(self._by_name, dict.fromkeys(guessed_names, 1.0)),
            "frame": self._frames(evidence),
            "coverage": coverage,
            "covered": dict.fromkeys(coverage, 1),
            "size": {n: min(math.log(unit.end - unit.start, LONG_ROWS), 1) for n, unit in units},
            "function": {n: 1 for n, unit in units if unit.is_function},
            "aside": {n: 1 for path, inside in self._by_path.items() if _ASIDE.search(path) for n in inside},
        }

    def _in_file(self, path: str) -> list[int]:
        if path in self._by_path:
            return self._by_path[path]
        return [n for name, inside in self._by_path.items() if _same_file(name, path) for n in inside]

    def _frames(self, evidence: FaultEvidence) -> Signal:
        found: dict[int, float] = {}
        for frame in evidence.frames:
            for n in self._in_file(frame.path):
                if self._units[n].start <= frame.row < self._units[n].end:
                    found.setdefault(n, 1 / (1 + len(found)))
        return found

    def _coverage(self, evidence: FaultEvidence) -> Signal:
        found: dict[int, float] = {}
        # A runner calls it to report a failure, so it is run by failing tests alone.
        ignored = "" if "repr" in evidence.test_words else "__repr__"
        for path, rows in evidence.coverage.items():
            for n in (n for n in self._by_path.get(path, ()) if self._units[n].name != ignored):
                if best := max(rows.get(row, 0) for row in range(self._units[n].start, self._units[n].end)):
                    found[n] = best
        # A constant is set before any test starts, so it takes the score of the best function that uses it.
        for user, score in sorted(found.items(), key=lambda each: -each[1]):
            for name in set(_NAME.findall(self._units[user].source)):
                for n in self._by_name.get(name, ()):
                    if not self._units[n].is_function:
                        found.setdefault(n, score)
        return scaled(found)


def suspicious_rows(unit: Unit, evidence: FaultEvidence) -> tuple[int, ...]:
    """Where it failed, and then the rows that set the failing tests apart from the passing ones."""
    inside = range(unit.start, unit.end)
    failed = [frame.row for frame in evidence.frames if frame.row in inside and _same_file(unit.path, frame.path)]
    scores = {row: score for row, score in evidence.coverage.get(unit.path, {}).items() if row in inside}
    usual = min(scores.values(), default=0)
    telling = sorted((row for row in scores if scores[row] > usual), key=lambda row: (-scores[row], row))
    return tuple(dict.fromkeys([*failed, *telling]))[:MAX_ROWS]


def _same_file(path: str, printed: str) -> bool:
    return f"/{path}".endswith(f"/{printed}")


def _positions(keys: Iterable[str]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for position, key in enumerate(keys):
        found[key].append(position)
    return dict(found)


def _shared(positions: Mapping[str, list[int]], weights: Mapping[str, float]) -> Signal:
    """A name that many units have says less about each."""
    return {
        n: weight / math.sqrt(len(positions[name])) for name, weight in weights.items() for n in positions.get(name, ())
    }
