"""Text as the terms by which it is indexed and compared. They hold no punctuation, so none can upset a query."""

import unicodedata
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import regex

# These scripts put no spaces between words, or join particles to them, so they are indexed in overlapping pairs.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]{{1,60}})", regex.VERSION1)
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Hebrew}\p{Arabic}])\p{M}+")
_STROKES = str.maketrans("łøđħ", "lodh")
_CAMEL = regex.compile(r"\b[a-z]{2,30}(?:[A-Z][a-z]{1,30}){1,8}\b")
_SYMBOLIC = regex.compile(r"\b([cf])(\+\+|#)")
_CLITIC = regex.compile(r"n['\u2019]t\b|['\u2019](?:s|re|ve|ll|d|m)\b")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi", "TAMIL": "tamil"}
# A stemmer keeps the word that it is working on.
_STEMMING = Lock()

_STOP_WORDS = frozenset(
    """a about after again all also always am an and any are as at be because been before being both but by ca can
    could did do does doing done down during each for from had has have having he her here hers him his how i if in
    into is it its just let may me might more most much must my never no nor not now of off on once only or other our
    out over own please really shall she should so some such than that the their them then there these they this those
    through to too under until up us very was we were what when where which while who whom whose why will with wo
    would yes you your py js ts md txt""".split()  # noqa: SIM905
)
_IRREGULAR = dict(
    pair.split(":")
    for pair in """went:go gone:go ran:run wrote:write written:write built:build made:make took:take taken:take
    gave:give given:give got:get bought:buy brought:bring sent:send found:find broke:break broken:break chose:choose
    chosen:choose met:meet saw:see seen:see said:say told:tell began:begin begun:begin kept:keep lost:lose paid:pay
    won:win felt:feel thought:think taught:teach ate:eat drove:drive flew:fly held:hold spent:spend came:come
    children:child people:person""".split()  # noqa: SIM905
)


def words_in(text: str) -> list[str]:
    """In lower case, without accents."""
    text = _CAMEL.sub(lambda name: f"{name[0]} {regex.sub('(?=[A-Z])', ' ', name[0])}", text)
    text = _CLITIC.sub(lambda found: " not" if found[0][0] == "n" else "", text.casefold())
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())).translate(
            _STROKES
        )
    text = _SYMBOLIC.sub(lambda found: found[1] + ("sharp" if found[2] == "#" else "pp"), text)
    words: list[str] = []
    for run, word in _WORD.findall(text):
        words += [word] if word else [run[n : n + 2] for n in range(len(run))]
    return words


def terms_in(text: str) -> list[str]:
    return [stem(word) for word in words_in(text) if word not in _STOP_WORDS]


def terms_with_words(text: str) -> dict[str, str]:
    """Each term, with the word that it stands for."""
    return {stem(word): word for word in words_in(text) if word not in _STOP_WORDS}


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool((found := _WORD.match(term)) and found[1])


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    script = "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    if not (language := "english" if script == "LATIN" else _STEMMERS.get(script)):
        return word
    with _STEMMING:
        return str(_stemmer(language).stemWord(_IRREGULAR.get(word, word))) or word


@cache
def _stemmer(language: str) -> Any:
    import snowballstemmer  # type: ignore[import-untyped]

    return snowballstemmer.stemmer(language)
