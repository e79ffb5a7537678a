"""The user's own sentences, and whether two texts say the same. It goes by punctuation and words, in any language."""

import re
from dataclasses import dataclass
from functools import lru_cache

from .terms import stem, terms_in, words_in

# A longer message is mostly pasted text.
MAX_MESSAGE_CHARACTERS = 2000
MAX_STATEMENT_CHARACTERS = 400

LONG_QUOTATION = 40

_QUOTED = re.compile(
    r"```[\s\S]*?(?:```|\Z)|^[ \t]*>.*|[\"\u201c\u201e«「]([^\"\u201c\u201d»」]*)[\"\u201c\u201d»」]", re.MULTILINE
)
_END = re.compile(r"[.!?\u061f\u0964]+ +|[。\uff01\uff1f]+ *|\n\s*")
# Such as "Dr." and "a.m.". To join two sentences loses less than to cut one short.
_ABBREVIATION = re.compile(r"(?<!\S)(?:[A-ZА-Я][a-zа-я]{0,2}|Prof|(?:\w\.)+\w|\w)\Z")  # noqa: RUF001
# People paste the words of others after a colon, an empty line or a question's line.
_INTRODUCES = re.compile(r":(?:\s|\Z)|\uff1a|\n\s*\n|[?\uff1f] *\n")
# Within a sentence, a capital after the colon begins another's.
_HOLDS_ANOTHER = re.compile(r": +(?!I\b)[A-ZÀ-ÞА-Я]\w* \S+ \S")
# It decides nothing, and only keeps the commonest opening out of the search index.
_OPENING = re.compile(r"\A(?:please,? )?remember(?: that|(?: this)?:|,)\s+(?=\S+ \S)", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    text: str
    may_be_pasted: bool = False

    @property
    def bare(self) -> str:
        return _OPENING.sub("", self.text)


def sentences_in(message: str) -> list[Statement]:
    """Without code blocks and quotations."""
    if len(message) > MAX_MESSAGE_CHARACTERS:
        return []
    own, found, start = _QUOTED.sub(_unless_short, message).strip() + "\n", [], 0
    after = opening.end() if (opening := _OPENING.match(own)) else 0
    for end in _END.finditer(own):
        goes_on = own[end.end() : end.end() + 1].islower() or _ABBREVIATION.search(own, start, end.start())
        if end[0].startswith(". ") and goes_on:
            continue
        if text := " ".join(own[start : end.end()].split()).lstrip("-* "):
            is_pasted = _INTRODUCES.search(own, after, start) or _HOLDS_ANOTHER.search(own, after, end.end())
            found.append(Statement(text, bool(is_pasted)))
        start = end.end()
    return found


def _unless_short(quoted: re.Match[str]) -> str:
    return quoted[0] if quoted[1] is not None and len(quoted[1]) < LONG_QUOTATION else "\n"


def around(quote: str, sentences: list[Statement]) -> Statement | None:
    """The whole sentences that hold a quotation, so that no denial and no exception is cut off."""
    wanted, letters = _letters(quote), [_letters(each.text) for each in sentences]
    if len(wanted) < 4 or (start := "".join(letters).find(wanted)) < 0:
        return None
    held, at = [], 0
    for sentence, own in zip(sentences, letters, strict=True):
        held += [sentence] if at < start + len(wanted) and at + len(own) > start else []
        at += len(own)
    text = " ".join(each.text for each in held)
    return Statement(text, held[-1].may_be_pasted) if len(text) <= MAX_STATEMENT_CHARACTERS else None


def repeats(new: str, old: str) -> bool:
    return essence(new) == essence(old)


@lru_cache(maxsize=50_000)
def essence(text: str) -> tuple[str, ...]:
    """What is left without case, endings and punctuation, but for the signs that can turn a statement round."""
    words = tuple(map(stem, words_in(text)))
    return (*words, *re.findall(r"[<>=$€£¥%]+|(?<!\w)-+\w", text)) if words else (text.strip(),)


def tells(text: str, fact: str) -> bool:
    """Whether `text` has most of `fact`, in whatever order."""
    return share(fact, text) >= 0.75


def share(part: str, whole: str) -> float:
    """How many of the terms of `part` are in `whole`, from 0 to 1."""
    return len(wanted & _terms(whole)) / len(wanted) if (wanted := _terms(part)) else 0


@lru_cache(maxsize=50_000)
def _terms(text: str) -> frozenset[str]:
    # A model writes "the user" for "I".
    return frozenset(terms_in(text)) - {"user"}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
