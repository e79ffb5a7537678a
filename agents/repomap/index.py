"""The outlines of a project's files, in SQLite: nothing has to be loaded, and a search does not hold the GIL."""

import json
import math
import os
import sqlite3
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Event, RLock
from typing import Any

from ...tools.code.syntax import has_grammar
from ...tools.code.walk import walk
from ...tools.common.secret_files import HOME_SECRETS, could_be_secret
from ..config import Config
from .outline import IDENTIFIER, Outline, Symbol, read_outline, words_of

BATCH = 50
NAMES_AT_ONCE = 2000
BUSY_SECONDS = 5

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, pending INTEGER, pull REAL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS outlines (file INTEGER PRIMARY KEY, symbols TEXT);
CREATE TABLE IF NOT EXISTS defines (file INTEGER, name TEXT, PRIMARY KEY (file, name)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS definers ON defines (name);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(path, defined, written, tokenize = 'porter unicode61');
CREATE VIRTUAL TABLE IF NOT EXISTS uses USING fts5(names, detail = none, tokenize = "ascii tokenchars '_'");
CREATE VIRTUAL TABLE IF NOT EXISTS users USING fts5vocab(uses, row);
"""
# A name that several files define is credited to each of them in part.
_PULLS = """
WITH shares AS MATERIALIZED (
    SELECT term, 1.0 * doc / nullif((SELECT count(*) FROM defines WHERE name = term), 0) AS share FROM users
)
SELECT file, sum(share) FROM shares JOIN defines ON name = term GROUP BY file
"""

MAX_FILES = 50_000
MAX_SOURCE_BYTES = 300_000
# The stamp of a file that is listed by name, and never opened.
NAME_ONLY = ""


class OutlineIndex:
    """Its methods block, and may be called from any thread."""

    def __init__(self, project: Path, file: Path | None) -> None:
        self.project, self.file, self._lock = project, file, RLock()
        self._db = sqlite3.connect(file or ":memory:", BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.interrupt()
        with self._lock:
            self._db.close()

    def take_stock(self, stamps: Mapping[str, str], stop: Event) -> None:
        """Enter new files by name, mark changed ones as pending, and forget those that are gone."""
        known = dict(self._rows("SELECT name, stamp FROM files"))
        outdated = [name for name, stamp in known.items() if stamps.get(name) != stamp]
        changed = [*outdated, *(name for name in stamps if name not in known)]
        for start in range(0, len(changed), NAMES_AT_ONCE):
            if stop.is_set():
                return
            names = changed[start : start + NAMES_AT_ONCE]
            with self._transaction():
                pulls = {name: self._forget(name) for name in names if name in known}
                self._enter([(name, stamps[name], pulls.get(name, 0)) for name in names if name in stamps])

    def pending(self) -> dict[str, str]:
        """The files that are still to be parsed, with their stamps."""
        return dict(self._rows("SELECT name, stamp FROM files WHERE pending ORDER BY id"))

    def parse(self, stamps: Mapping[str, str], stop: Event) -> None:
        names = list(stamps)
        for start in range(0, len(names), BATCH):
            batch = (name for name in names[start : start + BATCH] if not stop.is_set())
            if not (outlines := {name: read_outline(self.project / name) for name in batch}):
                return
            with self._transaction():
                for name, outline in outlines.items():
                    done = "UPDATE files SET pending = 0 WHERE name = ? AND stamp = ? AND pending RETURNING id"
                    for (file,) in self._rows(done, name, stamps[name]):
                        self._fill(file, name, outline)

    def weigh(self, parsed: int) -> None:
        """Work out how much each file is referred to, if enough were parsed to make a difference."""
        if parsed * 100 >= self._rows("SELECT count(*) FROM files")[0][0]:
            pulls = [(math.log1p(pull or 0), file) for file, pull in self._rows(_PULLS)]
            with self._transaction():
                self._db.execute("UPDATE files SET pull = 0")
                self._db.executemany("UPDATE files SET pull = ? WHERE id = ?", pulls)

    def pulls(self) -> dict[str, float]:
        return dict(self._rows("SELECT name, pull FROM files"))

    def matches(self, column: str, words: Sequence[str], limit: int) -> dict[str, float]:
        """The files that best match `words` in their `path`, the names `defined` in them, or all that is `written`."""
        query = """SELECT name, -bm25(words) AS score FROM words JOIN files ON id = words.rowid
            WHERE words MATCH ? ORDER BY score DESC LIMIT ?"""
        wanted = " OR ".join(f'"{word}"' for word in words)
        return dict(self._rows(query, f"{column}: ({wanted})", limit)) if words else {}

    def referred_to(self, name: str) -> dict[str, float]:
        """The files that define what this one uses, each with its share of those names."""
        used = self._rows("SELECT names FROM uses JOIN files ON id = uses.rowid WHERE name = ?", name)
        query = """SELECT files.name, 1.0 / count(*) OVER (PARTITION BY defines.name) FROM defines
            JOIN files ON id = file WHERE defines.name IN (SELECT value FROM json_each(?))"""
        shares: dict[str, float] = defaultdict(float)
        for other, share in self._rows(query, json.dumps(used[0][0].split() if used else [])):
            shares[other] += share
        return shares

    def symbols(self, name: str) -> list[Symbol]:
        rows = self._rows("SELECT symbols FROM outlines JOIN files ON id = file WHERE name = ?", name)
        return [Symbol(*each) for (symbols,) in rows for each in json.loads(symbols)]

    def _forget(self, name: str) -> float:
        """Returns the file's pull, which outlasts an edit."""
        for file, pull in self._rows("DELETE FROM files WHERE name = ? RETURNING id, pull", name):
            self._clear(file)
            return float(pull)
        return 0

    def _enter(self, files: Sequence[tuple[str, str, float]]) -> None:
        """In two statements, since a first request may be waiting for the names."""
        insert = """INSERT OR IGNORE INTO files (name, stamp, pull, pending)
            SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
            json_extract(value, '$[1]') != ? FROM json_each(?) RETURNING id, name"""
        entered = self._rows(insert, NAME_ONLY, json.dumps(files))
        paths = {file: " ".join(words_of(IDENTIFIER.findall(name))) for file, name in entered}
        self._rows("INSERT INTO words (rowid, path) SELECT key + 0, value FROM json_each(?)", json.dumps(paths))

    def _fill(self, file: int, name: str, outline: Outline) -> None:
        self._clear(file)
        defined = [each.name for each in outline.symbols]
        columns = (" ".join(words_of(each)) for each in (IDENTIFIER.findall(name), defined, outline.identifiers))
        self._rows("INSERT INTO words (rowid, path, defined, written) VALUES (?, ?, ?, ?)", file, *columns)
        if outline.identifiers:
            self._rows("INSERT INTO outlines VALUES (?, ?)", file, json.dumps(outline.symbols))
            self._rows("INSERT INTO uses (rowid, names) VALUES (?, ?)", file, " ".join(outline.references).lower())
            self._db.executemany("INSERT OR IGNORE INTO defines VALUES (?, ?)", [(file, n.lower()) for n in defined])

    def _clear(self, file: int) -> None:
        for rows in ("outlines WHERE file", "defines WHERE file", "words WHERE rowid", "uses WHERE rowid"):
            self._rows(f"DELETE FROM {rows} = ?", file)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


def list_files(config: Config, stop: Event) -> dict[str, str]:
    """Without secrets, links, and Aries's own folders."""
    root, project = f"{config.project}/", config.project
    own = (config.home.config_folder, config.home.data_folder)
    closed = (
        *(f"{config.user_folder / name}/" for name in HOME_SECRETS),
        *(f"{folder}/" for folder in own if not project.is_relative_to(folder)),
        f"{config.home.data_folder}/projects/",
    )
    stamps = {}
    for name in islice(walk(project, stop), MAX_FILES):
        path = root + name
        if not name.isprintable() or could_be_secret(path) or f"{path}/".startswith(closed):
            continue
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            parsed = status.st_size <= MAX_SOURCE_BYTES and has_grammar(name)
            stamps[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if parsed else NAME_ONLY
    return stamps
