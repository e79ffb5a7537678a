"""Cutting text into pages and passages, and finding the passages that bear on a question."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

MAX_PASSAGE_CHARACTERS = 400
SURROUNDINGS = 150

_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2011\u2013", "''\"\"--")
_FILLERS = frozenset(
    "a an and are as at be by can did do does for from has have how i in is it its many me much of on or "  # noqa: SIM905
    "please s tell that the their there they this to was were what when where which who why will with you".split()
)


def pages_of(text: str, size: int) -> list[str]:
    """Cut at a paragraph's, line's or word's end where there is one in the second half. Nothing is lost."""
    pages, start = [], 0
    while len(text) - start > size:
        ends = (text.rfind(gap, start + size // 2, start + size - 1) for gap in ("\n\n", "\n", " "))
        end = next((found + 1 for found in ends if found > 0), start + size)
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def passages_of(text: str) -> list[str]:
    """Sentences, and lines that are none. A line that goes on in lower case is joined to the one before."""
    flowing = re.sub(r"(?<=[^\n.:!?])\n(?=[a-z])", " ", text)
    sentences = re.split(r"\n+|(?<=[^\s.]{3}[.!?])\s+(?=[^\sa-z])|(?<=[。！？])", flowing)  # noqa: RUF001
    bare = (re.sub(r"^(?:#+|-) ", "", each.strip()) for each in sentences)
    return list(dict.fromkeys(part.strip() for each in bare if each for part in pages_of(each, MAX_PASSAGE_CHARACTERS)))


def terms_of(text: str) -> set[str]:
    return {_stem(word) for word in re.findall(r"[^\W_]+", text.lower()) if word not in _FILLERS}


def ranked(question: str, passages: Sequence[str]) -> list[tuple[float, int]]:
    """The score and index of each passage that shares a word, best first. Rare words count for more."""
    wanted = terms_of(question)
    shared = [wanted & terms_of(each) for each in passages]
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


@lru_cache(100_000)
def _stem(word: str) -> str:
    # Not the stemmer's own shared instance, which two threads could not use at once.
    from snowballstemmer.english_stemmer import EnglishStemmer  # type: ignore[import-untyped]

    return str(EnglishStemmer().stemWord(word))
