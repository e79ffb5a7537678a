"""Finding memories: full text first, and then neighbours, speaker, date, links, importance and age. It blocks."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from sqlalchemy import insert

from ...tools.common.errors import missing_extra
from ...tools.common.text import one_line
from ..events import SHORTFALLS
from .index import MemoryChange, MemoryIndex, MemoryReader, RecallRow
from .model import Memory, MemoryHit, RecallRecord, nodes_in
from .terms import is_unspaced, terms_in, terms_with_words
from .times import DAY, Period, periods_in

MAX_QUERY_CHARACTERS = 10_000
MAX_TERMS = 64
CANDIDATES = 50

# The share of an episode's score that goes to those before and after it. An answer gets more from its question.
NEIGHBOURS = {-2: 0.2, -1: 0.3, 1: 0.3, 2: 0.3}
ANSWER = 0.7
# What an episode gains from the best match in its conversation.
SAME_SOURCE = 0.3
BY_SPEAKER = 1.8
IN_PERIOD = 3.0
LONG_TERM_WEIGHT = 2.0
# People tell of a thing for some days after it happened.
TOLD_WITHIN = 7 * DAY
LINKED, MAX_SEEDS, BUSIEST_NODE = 0.3, 5, 20
# Cosines: below the first a likeness is chance, and above the second it counts as a shared word.
UNALIKE, ALIKE = 0.2, 0.4
HALF_LIFE = 180 * DAY

# In nearly every request, and so weak evidence that a memory bears on this one.
_EVERYDAY = """add call change check code create error fail file find fix function get give go help know like line
look make method name need new port project python javascript read remove return run say see set show take tell test
thing time try update use user want way work write asked ended verified answered passed"""
_IMPLIED = ((r"\w\(|\bdef\b", "function"), (r"\.py\b", "python"), (r"\.[cm]?jsx?\b", "javascript"))
_COLUMNS = "m.row, m.source, m.who, m.time, m.importance, m.asks"
_VISIBLE = "m.scope IN (?, ?) AND m.private <= ?"


class _Row(NamedTuple):
    row: int
    source: str
    who: str
    time: float
    importance: float
    asks: bool


@dataclass(frozen=True)
class MemoryQuery:
    text: str
    now: datetime
    private: bool = True
    # Gives the cosines of the rows that are nearest to a text in meaning.
    likeness: Callable[[MemoryReader, str], Mapping[int, float]] | None = None


def search(view: MemoryReader, query: MemoryQuery, limit: int) -> list[MemoryHit]:
    return _Search(view, query).hits(limit) if limit else []


class _Search:
    def __init__(self, view: MemoryReader, query: MemoryQuery) -> None:
        self._view, self._query, self._text = view, query, query.text[:MAX_QUERY_CHARACTERS]
        self._visible = (*view.folder.scopes, query.private)
        self._words = dict(list(terms_with_words(self._text).items())[:MAX_TERMS])
        self._periods = periods_in(self._text, query.now)
        self._speakers = self._speakers_named()
        self._cosines: Mapping[int, float] = {}
        self._rows: dict[int, _Row] = {}
        self._reasons: defaultdict[int, list[str]] = defaultdict(list)

    def hits(self, limit: int) -> list[MemoryHit]:
        scores = self._matches(max(CANDIDATES, limit))
        self._add_alike(scores)
        scores = self._with_neighbours(scores)
        self._add_periods(scores)
        self._add_linked(scores)
        self._load(scores)
        weighed = {row: self._weighed(self._rows[row], score) for row, score in scores.items() if row in self._rows}
        best = sorted(weighed, key=lambda row: (-weighed[row], -abs(row)))
        # A record of failure can only lower a score, so a few more than are wanted will do.
        found = self._select("m.row, m.data", best[: limit + 5])
        memories = {row: Memory.model_validate_json(data) for row, data in found}
        records = tracks(self._view, list(memories.values()))
        hits = [
            self._hit(row, memory, weighed[row] * records[memory.id].weight, demoted=records[memory.id].demoted)
            for row in best
            if (memory := memories.get(row))
        ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def _speakers_named(self) -> set[str]:
        query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM memories WHERE scope = ? AND who = value)"
        return {who for (who,) in self._view.rows(query, json.dumps(list(self._words)), self._view.folder.project)}

    def _matches(self, count: int) -> dict[int, float]:
        """From 0 to 1. Long-term memories are sought by themselves, so that no number of episodes can bury them."""
        implied = {
            term: word for pattern, word in _IMPLIED if re.search(pattern, self._text) for term in terms_in(word)
        }
        self._words = implied | self._words
        # A speaker's name is in all that they say, and in much that is said to them.
        topic = [term for term in self._words if term not in self._speakers]
        found = [
            *self._match(self._words, "< 0", count),
            *(self._match(topic, "> 0", count) or self._match(self._speakers, "> 0", count)),
        ]
        best = max((score for _, score in found), default=1)
        return {row: score / best for row, score in found}

    def _match(self, terms: Iterable[str], rows: str, count: int) -> list[tuple[int, float]]:
        if not (wanted := " OR ".join(f'"{t}"{"*" * (len(t) == 1 and is_unspaced(t))}' for t in terms)):
            return []
        # Where most rows share a term, BM25 gives it next to nothing, and so a small memory gets a floor.
        matches = f"SELECT rowid, 0.1 - bm25(words) AS score FROM words WHERE words MATCH ? AND rowid {rows}"
        query = f"""SELECT m.row, score FROM ({matches} ORDER BY score DESC LIMIT ?) AS found
            CROSS JOIN memories m ON m.row = found.rowid WHERE {_VISIBLE} ORDER BY score DESC LIMIT ?"""
        # Looking every match up costs as much as finding it, so that is left for when other projects crowd this out.
        found = self._view.rows(query, wanted, 4 * count, *self._visible, count)
        return found if len(found) == count else self._view.rows(query, wanted, -1, *self._visible, count)

    def _add_alike(self, scores: dict[int, float]) -> None:
        if not self._query.likeness:
            return
        names = {self._words[term] for term in self._speakers}
        topic = re.sub(r"(\w+)(?:'s\b)?", lambda word: "" if word[1].lower() in names else word[0], self._text)
        self._cosines = self._query.likeness(self._view, topic)
        best = max(self._cosines.values(), default=0)
        for row, cosine in self._cosines.items():
            if cosine > UNALIKE:
                scores[row] = scores.get(row, 0) + ((cosine - UNALIKE) / (best - UNALIKE)) ** 2
                self._reasons[row].append("is alike in meaning")

    def _with_neighbours(self, own: dict[int, float]) -> dict[int, float]:
        episodes = [row for row in own if row > 0]
        self._load(row + step for row in episodes for step in (0, *NEIGHBOURS))
        scores, rows, best_of = defaultdict(float, own), self._rows, defaultdict[str, float](float)
        for this in (rows[row] for row in episodes if row in rows):
            best_of[this.source] = max(best_of[this.source], own[this.row])
            for step, share in NEIGHBOURS.items():
                if (
                    (other := rows.get(this.row + step))
                    and other.row > 0
                    and this.source
                    and other.source == this.source
                ):
                    scores[other.row] += own[this.row] * (ANSWER if step == 1 and this.asks else share)
        for row in scores:
            if row > 0 and row in rows and rows[row].source:
                scores[row] += SAME_SOURCE * best_of[rows[row].source]
                self._reasons[row] += [] if row in own else ["stands next to a match"]
        return dict(scores)

    def _add_periods(self, scores: dict[int, float]) -> None:
        query = f"SELECT m.row FROM memories m WHERE m.row > 0 AND {_VISIBLE} AND m.time BETWEEN ? AND ? LIMIT ?"
        for period in self._periods[:3]:
            for (row,) in self._view.rows(query, *self._visible, *period, CANDIDATES):
                scores[row] = scores.get(row, 0) + 0.1

    def _add_linked(self, scores: dict[int, float]) -> None:
        """Long-term memories that are one step from the query's files and tools, or from its best matches."""
        seeds = sorted(scores, key=lambda row: -scores[row])[:MAX_SEEDS]
        reach = dict.fromkeys(nodes_in(self._text)[:MAX_TERMS], (1.0, 0))
        edges = """SELECT row, node FROM links WHERE row IN (SELECT value FROM json_each(?1))
            UNION SELECT row, 'memory:' || id FROM memories WHERE row IN (SELECT value FROM json_each(?1))"""
        for row, node in self._view.rows(edges, json.dumps(seeds)):
            reach[node] = max(reach.get(node, (0, 0)), (min(scores[row], 1), row))
        ends = """SELECT row FROM links WHERE node = ?1 AND row < 0
            UNION SELECT row FROM memories WHERE id = substr(?1, 8) AND row < 0 LIMIT ?2"""
        for node, (strength, seed) in reach.items():
            linked = [row for (row,) in self._view.rows(ends, node, BUSIEST_NODE + 1) if row != seed]
            for row in linked if len(linked) < BUSIEST_NODE else ():
                scores[row] = scores.get(row, 0) + LINKED * strength / (len(linked) + 1)
                kind, _, name = node.partition(":")
                self._reasons[row].append("is linked to a match" if kind == "memory" else f"is linked to {name}")

    def _weighed(self, row: _Row, score: float) -> float:
        if row.who in self._speakers:
            score *= BY_SPEAKER
            self._reasons[row.row].append("is by whom you name")
        if any(_tells_of(period, row.time) for period in self._periods):
            score *= IN_PERIOD
            self._reasons[row.row].append("is from the time that you name")
        freshness: float = 0.5 ** (max(self._query.now.timestamp() - row.time, 0) / HALF_LIFE)
        return score * (LONG_TERM_WEIGHT if row.row < 0 else 1) * (0.75 + row.importance / 2) * (0.8 + 0.2 * freshness)

    def _hit(self, row: int, memory: Memory, score: float, *, demoted: bool) -> MemoryHit:
        said, cues = set(terms_in(memory.text)), set(terms_in(memory.about))
        shared = [term for term in self._words if term in said or term in cues]
        bearing = sum(0.5 if term in _everyday() or term not in said or _is_slight(term) else 1 for term in shared)
        bearing += self._cosines.get(row, 0) >= ALIKE
        reasons = [f"shares {', '.join(self._words[term] for term in shared[:8])}"] if shared else []
        reasons += [*dict.fromkeys(self._reasons[row]), *["is demoted, after failed runs"] * demoted]
        return MemoryHit(memory, score, tuple(reasons), bearing / 2 if demoted else bearing)

    def _load(self, rows: Iterable[int]) -> None:
        self._rows |= {each[0]: _Row(*each) for each in self._select(_COLUMNS, set(rows) - self._rows.keys())}

    def _select(self, columns: str, rows: Iterable[int]) -> list[Any]:
        query = f"""SELECT {columns} FROM json_each(?) CROSS JOIN memories m ON m.row = value
            WHERE {_VISIBLE} AND m.status = 'active'"""
        return self._view.rows(query, json.dumps(list(rows)), *self._visible)


def _tells_of(period: Period, time: float) -> bool:
    return period[0] <= time < period[1] + TOLD_WITHIN


def _is_slight(term: str) -> bool:
    """A small number, a lone letter, or a pair of syllables that may be a particle."""
    return (
        (term.isascii() and len(term) == 2 and term.isdigit())
        or (len(term) == 1)
        or bool(re.search("[\u3040-\u309f]", term))
    )


@cache
def _everyday() -> frozenset[str]:
    return frozenset(terms_in(_EVERYDAY))


def note_run(change: MemoryChange, session: str, run: int, status: str, wordings: Mapping[str, str]) -> None:
    """`wordings` has the ids of the memories that the run had."""
    shared = {"session": session, "run": run, "status": status, "time": change.time}
    rows = [shared | {"memory": memory, "wording": wording} for memory, wording in wordings.items()]
    change.connection.execute(insert(RecallRow).prefix_with("OR REPLACE"), rows)


def tracks(view: MemoryReader, memories: Sequence[Memory]) -> dict[str, RecallRecord]:
    found = {}
    for memory in memories:
        query = "SELECT status, count(*) FROM recalls WHERE memory = ? AND wording = ? GROUP BY status"
        ends = dict(view.rows(query, memory.id, memory.wording))
        # A stop by the user, or a provider's fault, says nothing about a memory.
        failed = sum(ends.get(status, 0) for status in SHORTFALLS)
        found[memory.id] = RecallRecord(
            ends.get("verified", 0) + ends.get("answered", 0) + failed, ends.get("verified", 0), failed
        )
    return found


MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384
# A search first embeds what is new. More than this waits for the next one, so that none is held up for long.
MAX_NEW = 1000
MAX_EMBEDDED_CHARACTERS = 1000
NEAREST = 50


class Embeddings:
    def __init__(self, index: MemoryIndex, models_folder: Path) -> None:
        self._index, self._folder = index, models_folder / "embeddings"
        # Why it cannot work. Search then goes by words alone.
        self.problem = ""
        self._lock = Lock()
        self._loaded: tuple[object, Any, Any] = (None, None, None)

    def catch_up(self, limit: int = MAX_NEW) -> None:
        query = """SELECT wording, who, data FROM memories WHERE scope IN (?, ?) AND status = 'active'
            AND wording NOT IN (SELECT wording FROM vectors) ORDER BY row > 0, time DESC LIMIT ?"""
        with self._index.reading() as view:
            rows = view.rows(query, *view.folder.scopes, limit)
        texts = ((who, Memory.model_validate_json(data).text) for _, who, data in rows)
        # A speaker's name would make all that they say alike.
        if vectors := self._encoded([text.partition(": ")[2] if who else text for who, text in texts]):
            found = [(row[0], vector.astype("float16").tobytes()) for row, vector in zip(rows, vectors, strict=True)]
            with self._index.changing("embed") as change:
                change.connection.exec_driver_sql("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found)

    def likeness(self, view: MemoryReader, text: str) -> dict[int, float]:
        """The cosines of the nearest episodes and of the nearest long-term memories, by row."""
        if not (vectors := self._encoded([text])):
            return {}
        rows, matrix = self._matrix(view)
        cosines = matrix @ vectors[0].astype("float32")
        order = (-cosines).argsort()
        nearest = (*order[rows[order] > 0][:NEAREST], *order[rows[order] < 0][:NEAREST])
        return {int(rows[n]): float(cosines[n]) for n in nearest}

    def _matrix(self, view: MemoryReader) -> tuple[Any, Any]:
        import numpy

        state = view.stamps(), view.rows("SELECT max(rowid) FROM vectors")
        with self._lock:
            if self._loaded[0] != state:
                query = "SELECT row, vector FROM memories JOIN vectors USING (wording) WHERE scope IN (?, ?)"
                found = view.rows(query, *view.folder.scopes)
                matrix = numpy.frombuffer(b"".join(vector for _, vector in found), "float16").reshape(-1, DIMENSIONS)
                self._loaded = state, numpy.array([row for row, _ in found], "int64"), matrix.astype("float32")
            return self._loaded[1:]

    def _encoded(self, texts: Sequence[str]) -> list[Any]:
        if self.problem or not texts:
            return []
        readable = [text[:MAX_EMBEDDED_CHARACTERS].encode(errors="replace").decode() for text in texts]
        try:
            with self._lock:
                return list(_model(self._folder).embed(readable, batch_size=16))
        except ImportError:
            self.problem = missing_extra("Search by meaning", "embeddings")
        except Exception as error:  # The library has no error type of its own.
            self.problem = f"Search goes by words alone, since {MODEL} cannot be loaded: {one_line(str(error), 200)}"
        return []


@cache
def _model(folder: Path) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.utils.tqdm import disable_progress_bars
    from loguru import logger

    # Both would write over the app's screen.
    disable_progress_bars()
    logger.disable("fastembed")
    if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), DIMENSIONS)
    return TextEmbedding(MODEL, cache_dir=str(folder))
