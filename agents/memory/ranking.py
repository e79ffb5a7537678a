"""How likely each of some episodes is to answer a query, as a sum of log-odds."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import sqrt
from typing import NamedTuple

from .embeddings import Likeness
from .periods import Period
from .terms import is_unspaced, stem, terms_in, terms_with_words
from .times import DAY

# What a word counts for when it stands so many episodes away. An answer gets more from its question.
CONTEXT = {0: 1.0, -1: 0.6, -2: 0.6, 1: 0.5, 2: 0.4}
ANSWER = 0.9
# The weights come from a logistic regression, and were then adjusted by hand. docs/benchmarks.md names the data.
WORDS, CONVERSATION, SPEAKER, PERIOD, TELLS_WHEN = 2.0, 0.6, 2.8, 2.3, 2.0
# A time, and a name or a number, each mark an episode that holds a fact.
SPECIFIC = 0.5
# With embeddings: the share of their weight that shared words keep, the whole text, and word against word.
WORDS_KEPT, MEANING, WORD_MEANING = 0.55, 5.8, 3.2
# What the next episode on either side adds to the meaning of one, and what its question does.
BLEND, BLEND_QUESTION = 0.3, 0.7
# People tell of a thing for some days after it happened.
TOLD_WITHIN = 7 * DAY
# So many episodes of a named period stand among the first, whatever their words.
FROM_PERIOD = 3
# The limits of the second pass, which embeds single words.
RERANKED, MAX_WORDS = 30, 400
# The cosine that any two words have.
UNRELATED = 0.3

_ASKS_WHEN = re.compile(
    r"(?i)\b(?:when (?:did|was|were|is|are|will|do|does)|how long|wh(?:at|ich) (?:year|month|day|date))\b"
)
_NAME = re.compile(r"(?<=[a-z] )[\"']?([A-Z][a-z]+|\d+)")
_TIME_WORDS = """yesterday today tonight tomorrow ago last next recently since weekend week month year
monday tuesday wednesday thursday friday saturday sunday"""


class Row(NamedTuple):
    row: int
    source: str
    who: str
    time: float
    importance: float
    asks: bool
    # Its terms, with spaces between them.
    terms: str
    # The start of its text.
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    # Each term of the topic, with its inverse document frequency.
    rarity: Mapping[str, float]
    speakers: Collection[str]
    periods: Sequence[Period]


class Ranking:
    def __init__(self, question: Question, rows: Mapping[int, Row], found: Collection[int]) -> None:
        """`rows` has the episodes that were `found`, and their neighbours, which are ranked as well."""
        self._question, self._rows = question, rows
        self._names = {row.who for row in rows.values()}
        near = {other for row in found for other in self._context(row)}
        self._contexts = {row: self._context(row) for row in sorted(near)}

    def odds(self, likeness: Likeness | None) -> dict[int, float]:
        asks_when, kept = bool(_ASKS_WHEN.search(self._question.text)), WORDS_KEPT if likeness else 1
        odds = {row: kept * odd + self._prior(self._rows[row], asks_when) for row, odd in self._by_words().items()}
        if likeness:
            for row, context in self._contexts.items():
                beside = {
                    other: BLEND_QUESTION if share == ANSWER else BLEND
                    for other, share in context.items()
                    if abs(other - row) == 1
                }
                odds[row] += MEANING * likeness.of_blend({row: 1} | beside)
            self._rerank(odds, likeness)
        best = sorted(odds, key=lambda row: -odds[row])
        within = [row for row in best if any(each.holds(self._rows[row].time) for each in self._question.periods)]
        for row in within[:FROM_PERIOD]:
            odds[row] = max(odds[row], odds[best[:FROM_PERIOD][-1]])
        return odds

    def _context(self, row: int) -> dict[int, float]:
        source = self._rows[row].source
        return {
            other.row: ANSWER if step == -1 and other.asks else share
            for step, share in CONTEXT.items()
            if (other := self._rows.get(row + step)) and (not step or (source and other.source == source))
        }

    def _by_words(self) -> dict[int, float]:
        """BM25, in which each term counts once: where it is strongest in the episode or beside it."""
        usual = sum(row.terms.count(" ") + 1 for row in self._rows.values()) / len(self._rows)
        # A lone character is sought at the start of each pair.
        sought = [(f" {t}{'' if len(t) == 1 and is_unspaced(t) else ' '}", r) for t, r in self._question.rarity.items()]
        own, best_in = {}, defaultdict[str, float](float)
        for row in self._rows.values():
            text, damping = f" {row.terms} ", 1.2 * (0.6 + 0.4 * (row.terms.count(" ") + 1) / usual)
            weights = [(n := text.count(term)) and rarity * 2.2 * n / (n + damping) for term, rarity in sought]
            if any(weights):
                own[row.row] = weights
                best_in[row.source] = max(best_in[row.source], sum(weights))
        covered = {row: sum(_strongest(context, own)) for row, context in self._contexts.items()}
        # A weak best match still stands out, and a strong one does not drown who and when.
        scale = sqrt(max(covered.values(), default=0)) or 1
        return {
            row: (WORDS * words + CONVERSATION * (best_in[source] if (source := self._rows[row].source) else words))
            / scale
            for row, words in covered.items()
        }

    def _prior(self, row: Row, asks_when: bool) -> float:
        odds = SPEAKER * (row.who in self._question.speakers)
        if periods := self._question.periods:
            odds += PERIOD * max(each.holds(row.time) + each.holds(row.time, TOLD_WITHIN) for each in periods)
        if not _time_terms().isdisjoint(row.terms.split()):
            odds += SPECIFIC + TELLS_WHEN * asks_when
        return odds + SPECIFIC * any(stem(name.lower()) not in self._names for name in _NAME.findall(row.text))

    def _rerank(self, odds: dict[int, float], likeness: Likeness) -> None:
        """The best gain by how near they come to each word of the query, as "taekwondo" does to "martial"."""
        best = sorted(odds, key=lambda row: -odds[row])[:RERANKED]
        wanted = dict.fromkeys([*best, *(other for row in best for other in self._contexts[row])])
        rarity, asked = self._question.rarity, terms_with_words(self._question.text)
        words = {row: list(terms_with_words(self._rows[row].text).values())[: MAX_WORDS // 8] for row in wanted}
        read = set(list(dict.fromkeys(word for each in words.values() for word in each))[:MAX_WORDS])
        words = {row: [word for word in each if word in read] for row, each in words.items()}
        near = {
            row: [r * max(c - UNRELATED, 0) / (1 - UNRELATED) for r, c in zip(rarity.values(), each, strict=True)]
            for row, each in likeness.of_words([asked.get(term, term) for term in rarity], words).items()
        }
        for row in best if near else ():
            odds[row] += WORD_MEANING * sum(_strongest(self._contexts[row], near)) / sum(rarity.values())


def _strongest(context: Mapping[int, float], weights: Mapping[int, Sequence[float]]) -> list[float]:
    """For each term, its greatest weight in the context."""
    shared = [[share * weight for weight in weights[row]] for row, share in context.items() if row in weights]
    return list(map(max, zip(*shared, strict=True)))


@cache
def _time_terms() -> frozenset[str]:
    return frozenset(terms_in(_TIME_WORDS))
