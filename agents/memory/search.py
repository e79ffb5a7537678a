"""Finding memories: by words, meaning and date, and then by links, importance and age. It blocks."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from math import exp, log
from typing import Any

from sqlalchemy import insert

from ..events import SHORTFALLS
from .embeddings import Likeness
from .index import MemoryChange, MemoryReader, RecallRow
from .model import Memory, MemoryHit, RecallRecord, nodes_in
from .periods import Period, periods_in
from .ranking import CONTEXT, TOLD_WITHIN, Question, Ranking, Row
from .terms import is_unspaced, terms_in, terms_with_words
from .times import DAY

MAX_QUERY_CHARACTERS = 10_000
MAX_TERMS = 64
CANDIDATES = 50

IN_PERIOD = 3.0
LONG_TERM_WEIGHT = 2.0
# Flattens the odds of episodes to about the spread of other scores, so that age and importance weigh alike on both.
TEMPERATURE = 3.0
LINKED, MAX_SEEDS, BUSIEST_NODE = 0.3, 5, 20
# Cosines: below the first a likeness is chance, and above the second it counts as a shared word.
UNALIKE, ALIKE = 0.2, 0.4
HALF_LIFE = 180 * DAY

# In nearly every request, and so weak evidence that a memory bears on this one.
_EVERYDAY = """add call change check code create error fail file find fix function get give go help know like line
look make method name need new port project python javascript read remove return run say see set show take tell test
thing time try update use user want way work write asked ended verified answered passed"""
# Beside a period, these ask for whatever was said then.
_TALK = "talk discuss chat speak spoke say tell mention ask decide happen work conversation remind remember earlier"
_IMPLIED = ((r"\w\(|\bdef\b", "function"), (r"\.py\b", "python"), (r"\.[cm]?jsx?\b", "javascript"))
_COLUMNS = """m.row, m.source, m.who, m.time, m.importance, m.asks, (SELECT terms FROM words WHERE rowid = m.row),
    substr(json_extract(m.data, '$.text'), 1, 1000)"""
_VISIBLE = "m.scope IN (?, ?) AND m.private <= ?"


@dataclass(frozen=True)
class MemoryQuery:
    text: str
    now: datetime
    private: bool = True
    likeness: Callable[[MemoryReader, str], Likeness | None] | None = None


def search(view: MemoryReader, query: MemoryQuery, limit: int) -> list[MemoryHit]:
    return _Search(view, query).hits(limit) if limit else []


class _Search:
    def __init__(self, view: MemoryReader, query: MemoryQuery) -> None:
        self._view, self._query, self._text = view, query, query.text[:MAX_QUERY_CHARACTERS]
        self._visible = (*view.folder.scopes, query.private)
        self._words = dict(list(terms_with_words(self._text).items())[:MAX_TERMS])
        self._periods = periods_in(self._text, query.now)
        self._speakers = self._speakers_named()
        # The terms that only say when. A speaker's name is in all that they say, and in much that is said to them.
        when = set(terms_in(" ".join([_TALK, *(each.words for each in self._periods)]))) if self._periods else set()
        self._when = when & self._words.keys()
        implied = (word for pattern, word in _IMPLIED if re.search(pattern, self._text))
        self._words = terms_with_words(" ".join(implied)) | self._words
        self._topic = [term for term in self._words if term not in self._speakers | self._when]
        self._likeness: Likeness | None = None
        self._rows: dict[int, Row] = {}
        self._reasons: defaultdict[int, list[str]] = defaultdict(list)

    def hits(self, limit: int) -> list[MemoryHit]:
        scores = self._matches(max(CANDIDATES, limit))
        self._add_alike(scores)
        self._add_periods(scores, max(CANDIDATES, limit))
        scores = {row: score for row, score in scores.items() if row < 0} | self._ranked_episodes(scores)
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
        found = [
            *self._match(self._words, "< 0", count),
            *(self._match(self._topic, "> 0", count) or self._match(self._speakers, "> 0", count)),
        ]
        best = max((score for _, score in found), default=1)
        return {row: score / best for row, score in found}

    def _match(self, terms: Iterable[str], rows: str, count: int) -> list[tuple[int, float]]:
        if not (wanted := _any_of(terms)):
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
        # Nothing is alike in meaning to "what did we talk about yesterday".
        self._likeness = self._query.likeness(self._view, topic) if self._topic or not self._periods else None
        cosines = self._likeness.nearest if self._likeness else {}
        best = max(cosines.values(), default=0)
        for row, cosine in cosines.items():
            if cosine > UNALIKE:
                scores[row] = scores.get(row, 0) + ((cosine - UNALIKE) / (best - UNALIKE)) ** 2
                self._reasons[row].append("is alike in meaning")

    def _add_periods(self, scores: dict[int, float], count: int) -> None:
        """What matches best in each period, and what is newest in it, though no word matches."""
        within = f"{_VISIBLE} AND m.status = 'active' AND m.time >= ? AND m.time < ?"
        newest = f"SELECT m.row FROM memories m WHERE {within} ORDER BY m.time DESC LIMIT ?"
        matching = f"""SELECT m.row FROM words CROSS JOIN memories m ON m.row = words.rowid
            WHERE words MATCH ? AND {within} ORDER BY bm25(words) LIMIT ?"""
        for start, end, _ in self._periods:
            found = self._view.rows(newest, *self._visible, start, end, count)
            if self._topic:
                found += self._view.rows(
                    matching, _any_of(self._topic), *self._visible, start, end + TOLD_WITHIN, count
                )
            for (row,) in found:
                scores[row] = max(scores.get(row, 0), 0.1 if self._topic or row < 0 else 1)

    def _ranked_episodes(self, scores: Mapping[int, float]) -> dict[int, float]:
        """The first has the score of the best match among them, so that they compare with long-term memories."""
        # A faint likeness finds nothing by itself, but may win once speaker, date and neighbours are weighed.
        faint = [row for row in self._likeness.nearest if row > 0] if self._likeness else []
        self._load(row + step for row in (*scores, *faint) if row > 0 for step in CONTEXT if row + step > 0)
        if not (found := [row for row in scores if row > 0 and row in self._rows]):
            return {}
        question = Question(self._text, self._rarities(), self._speakers, self._periods)
        odds = Ranking(question, self._rows, self._rows.keys() & {*found, *faint}).odds(self._likeness)
        for row in odds.keys() - scores.keys():
            self._reasons[row].append("is a little alike in meaning" if row in faint else "stands next to a match")
        first = max(odds, key=lambda row: odds[row])
        top = max(scores[row] for row in found) * (IN_PERIOD if self._in_period(self._rows[first]) else 1)
        return {row: top * exp((odd - odds[first]) / TEMPERATURE) for row, odd in odds.items()}

    def _rarities(self) -> dict[str, float]:
        ((total,),) = self._view.rows("SELECT count(*) FROM memories")
        query = "SELECT count(*) FROM words WHERE words MATCH ?"
        counts = {term: self._view.rows(query, _any_of([term]))[0][0] for term in self._topic}
        return {term: log((total + 1) / (count + 0.5)) for term, count in counts.items()}

    def _in_period(self, row: Row) -> bool:
        return any(period.holds(row.time, TOLD_WITHIN) for period in self._periods)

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

    def _weighed(self, row: Row, score: float) -> float:
        if row.who in self._speakers:
            self._reasons[row.row].append("is by whom you name")
        if self._in_period(row):
            score *= IN_PERIOD if row.row < 0 else 1
            self._reasons[row.row].append("is from the time that you name")
        freshness: float = 0.5 ** (max(self._query.now.timestamp() - row.time, 0) / HALF_LIFE)
        return score * (LONG_TERM_WEIGHT if row.row < 0 else 1) * (0.75 + row.importance / 2) * (0.8 + 0.2 * freshness)

    def _hit(self, row: int, memory: Memory, score: float, *, demoted: bool) -> MemoryHit:
        said, cues = set(terms_in(memory.text)), set(terms_in(memory.about))
        shared = [term for term in self._words if term in said or term in cues]
        bearing = sum(0.5 if term in _everyday() or term not in said or _is_slight(term) else 1 for term in shared)
        bearing += bool(self._likeness and self._likeness.nearest.get(row, 0) >= ALIKE)
        if row > 0 and (periods := [each for each in self._periods if each.holds(memory.time)]):
            bearing += self._bearing_of_time(periods[0], shared)
        reasons = [f"shares {', '.join(self._words[term] for term in shared[:8])}"] if shared else []
        reasons += [*dict.fromkeys(self._reasons[row]), *["is demoted, after failed runs"] * demoted]
        return MemoryHit(memory, score, tuple(reasons), bearing / 2 if demoted else bearing)

    def _bearing_of_time(self, period: Period, shared: Collection[str]) -> int:
        """An episode of the period has the words that name it, unless the query is about something else."""
        if self._topic:
            return len(self._when.difference(shared)) if any(term in shared for term in self._topic) else 0
        # "What is on today?" asks about no earlier conversation.
        return max(2, len(self._when)) if period.end <= self._query.now.timestamp() else 0

    def _load(self, rows: Iterable[int]) -> None:
        self._rows |= {each[0]: Row(*each) for each in self._select(_COLUMNS, set(rows) - self._rows.keys())}

    def _select(self, columns: str, rows: Iterable[int]) -> list[Any]:
        query = f"""SELECT {columns} FROM json_each(?) CROSS JOIN memories m ON m.row = value
            WHERE {_VISIBLE} AND m.status = 'active'"""
        return self._view.rows(query, json.dumps(list(rows)), *self._visible)


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"{"*" * (len(term) == 1 and is_unspaced(term))}' for term in terms)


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
