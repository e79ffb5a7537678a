"""Comparing two people's words for one thing, in any language and with no list of words."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

MAX_CHARACTERS = 1000
MIN_STEM = 4


@lru_cache(4096)
def words_of(text: str) -> tuple[str, ...]:
    """Runs of letters or of digits, as written. Chinese, Japanese and Korean go by the character."""
    words: list[str] = []
    previous = ""
    for character in unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]):
        kind = {"L": "letter", "M": "letter", "N": "digit"}.get(unicodedata.category(character)[0], "")
        is_wide = unicodedata.east_asian_width(character) == "W"
        if kind and kind == previous and not is_wide:
            words[-1] += character
        elif kind:
            words.append(character)
        previous = "" if is_wide else kind
    return tuple(words)


@lru_cache(4096)
def term_of(word: str) -> str:
    """Without case, accents or leading zeros."""
    letters = unicodedata.normalize("NFD", word.casefold())
    plain = unicodedata.normalize("NFC", "".join(each for each in letters if not "\u0300" <= each <= "\u036f"))
    return plain.lstrip("0") or "0" if plain.isdigit() else plain


def terms_of(text: str) -> list[str]:
    return [term_of(word) for word in words_of(text)]


def is_among(term: str, others: Iterable[str]) -> bool:
    """As it is, with another ending, or as part of a compound."""
    return any(term == other or _share_stem(term, other) for other in others)


@lru_cache(65_536)
def _share_stem(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if short.isdigit() or len(short) < MIN_STEM - 1:
        return False
    if len(short) < MIN_STEM:
        return long[:-1] == short
    return short in long or long.startswith(short[: max(MIN_STEM, len(short) - 2)])
