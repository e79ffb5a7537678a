"""Which files matter to a request."""

import re
from collections import defaultdict
from dataclasses import dataclass

from .index import OutlineIndex
from .words import request_paths, request_words

MATCHES = 300
# The best matches pass some of their score on to the files that they use.
LEADS = 5
# The score, against 1 for the best match, from which a file has to do with the request.
RELEVANT = 0.3

_WEIGHTS = {"path": 1.5, "defined": 1, "written": 0.5}
_TEST = re.compile(r"(^|/)(tests?/|__tests__/|test_)|([._](test|spec)|Tests?)\.\w+$")
_ASIDE = re.compile(r"(^|/)(\.|vendor/|third_party/)|(lock|lock\.json|\.(sum|png|jpe?g|gif|svg|ico|woff2?|ttf|map))$")


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    relevant: frozenset[str]


def rank(index: OutlineIndex, request: str) -> Ranking:
    pulls, scores = index.pulls(), _matches(index, request_words(request))
    for path in request_paths(request):
        named = [path] if path in pulls else [name for name in scores if f"/{name}".endswith(f"/{path}")]
        for name in named:
            scores[name] += 1 + 1 / len(named)
    for lead in sorted(scores, key=lambda name: -scores[name])[:LEADS]:
        passed_on = min(scores[lead], 1) * RELEVANT
        for name, share in index.referred_to(lead).items():
            scores[name] += passed_on * min(share, 1) * max(1 - scores[name], 0)
    standing = _scaled(pulls)

    def order(name: str) -> tuple[float, float, int, str]:
        worth = _worth(name)
        return -scores.get(name, 0) - worth * standing[name] / 5, -worth, name.count("/"), name

    return Ranking(sorted(pulls, key=order), frozenset(name for name, score in scores.items() if score >= RELEVANT))


def _matches(index: OutlineIndex, words: list[str]) -> defaultdict[str, float]:
    scores: defaultdict[str, float] = defaultdict(float)
    for column, weight in _WEIGHTS.items():
        for name, score in index.matches(column, words, MATCHES).items():
            scores[name] += weight * score * _worth(name)
    return defaultdict(float, _scaled(scores))


def _worth(name: str) -> float:
    """Tests are named in prose, so they match a request more readily than the code that it is about."""
    return 0.2 if _ASIDE.search(name) else 0.4 if _TEST.search(name) else 1


def _scaled(scores: dict[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0) or 1
    return {name: score / best for name, score in scores.items()}
