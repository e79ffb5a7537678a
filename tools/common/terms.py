"""The words by which one text is matched with another."""

import re
from functools import lru_cache

STOP_WORDS = frozenset(
    """a all an and any are as at be but by can did do does for from has have how i if in into is it its many me much
    my no not of on one or our please s should so tell that the their them then there these they this to was we were
    what when where which who why will with you your""".split()  # noqa: SIM905
)
# Not those of `calendar`, which follow the locale.
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
# A pattern for their names in lower case, whole or short.
MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])


def month_number(name: str) -> int:
    """From 1, of a name that MONTH matches."""
    return [month[:3] for month in MONTHS].index(name[:3]) + 1


def words_in(text: str, *, split_names: bool = False) -> list[str]:
    """In lower case, without the stop words. `split_names` takes `parseHeader` apart, as `parse_header` always is."""
    text = re.sub("(?=[A-Z][a-z])", " ", text) if split_names else text
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS]


def stems(text: str, *, split_names: bool = False) -> set[str]:
    """The longer words without a plural's ending. Cruder than `terms_of`, but it imports nothing."""
    return {word.removesuffix("s") for word in words_in(text, split_names=split_names) if len(word) > 2}


def terms_of(text: str) -> set[str]:
    """The words as an English stemmer reduces them. It blocks."""
    return set(map(_stem, words_in(text)))


@lru_cache(100_000)
def _stem(word: str) -> str:
    from snowballstemmer import stemmer  # type: ignore[import-untyped]

    return str(stemmer("english").stemWord(word))  # A new one, since two threads could not share it.
