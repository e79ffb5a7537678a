"""BM25 over short texts, by SQLite, with the stemmer that the project's map uses."""

import re
import sqlite3
from collections.abc import Iterable
from threading import Lock
from weakref import finalize

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def spaced(text: str) -> str:
    """With `parseURL` as two words. SQLite itself splits at underscores."""
    return _HUMP.sub(" ", text)


class TextSearch:
    """Its methods block, and may be called from any thread."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._db, self._lock = sqlite3.connect(":memory:", check_same_thread=False), Lock()
        finalize(self, self._db.close)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content = '', tokenize = 'porter unicode61')")
        with self._db:
            self._db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(map(spaced, texts)))

    def scores(self, words: Iterable[str]) -> dict[int, float]:
        """By position, the texts that hold any of `words`. The best has 1. An identifier's parts must be adjacent."""
        wanted = " OR ".join('"{}"'.format(spaced(word).replace('"', " ")) for word in words)
        if not wanted:
            return {}
        with self._lock:
            found = self._db.execute("SELECT rowid, -bm25(texts) FROM texts WHERE texts MATCH ?", [wanted]).fetchall()
        best = max((score for _, score in found), default=0)
        return {position: score / best for position, score in found}
