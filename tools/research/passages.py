"""Cutting text into passages, and finding the passages that bear on a question."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..common.paging import pages_of
from ..common.terms import terms_of

MAX_PASSAGE_CHARACTERS = 400
SURROUNDINGS = 150

_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2011\u2013", "''\"\"--")


def passages_of(text: str) -> list[str]:
    """Sentences, and lines that are none. A line that goes on in lower case is joined to the one before."""
    flowing = re.sub(r"(?<=[^\n.:!?])\n(?=[a-z])", " ", text)
    sentences = re.split(r"\n+|(?<=[^\s.]{3}[.!?])\s+(?=[^\sa-z])|(?<=[。！？])", flowing)  # noqa: RUF001
    bare = (re.sub(r"^(?:#+|-) ", "", sentence.strip()) for sentence in sentences)
    return list(dict.fromkeys(part.strip() for each in bare if each for part in pages_of(each, MAX_PASSAGE_CHARACTERS)))


def ranked(question: str, passages: Sequence[str]) -> list[tuple[float, int]]:
    """The score and index of each passage that shares a word, best first. Rare words count for more."""
    wanted = terms_of(question)
    shared = [wanted & terms_of(passage) for passage in passages]
    spread = Counter(word for words in shared for word in words)
    scores = [sum(math.log(1 + len(passages) / spread[word]) for word in sorted(words)) for words in shared]
    return sorted(((score, n) for n, score in enumerate(scores) if score), key=lambda each: (-each[0], each[1]))


def matches(text: str, phrase: str) -> Iterator[tuple[int, str]]:
    """Where `phrase` stands, whatever its case and spacing, with what surrounds it."""
    shown = 0
    pattern = r"\s+".join(map(re.escape, phrase.translate(_PLAIN_MARKS).split()))
    for found in re.finditer(pattern, text.translate(_PLAIN_MARKS), re.IGNORECASE):
        if found.end() > shown:
            shown = found.end() + SURROUNDINGS
            yield found.start(), " ".join(text[max(found.start() - SURROUNDINGS, 0) : shown].split())
