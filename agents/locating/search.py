"""BM25 over short texts, by SQLite, with the stemmer that the project's map uses."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any
from weakref import finalize

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class TextSearch:
    """Its methods block, and may be called from any thread."""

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
