"""What kind of thing a request asks for, as far as that decides what a guided model is offered."""

import re

from ...ledger.wording import intent
from ...ledger.wording.orders import orders_in
from ...ledger.wording.prose import Prose, shortened
from ...ledger.wording.requests import read_request

_ENQUIRES = re.compile(
    r"\?|(?:^|[.,:;!] |\byou |\bplease )(?:what|which|who|why|how|explain|describe|tell me|show me|summari[sz]e)\b",
    re.IGNORECASE | re.MULTILINE,
)
_URGES = re.compile(
    r"\b(?:should|must|needs?|wants?|please|instead|(?:can|could|would|will) you|i'd like|let|give)\b", re.IGNORECASE
)
_ORDER_AFTER = re.compile(
    r"\b(?:fix|sort|make|get|change|add|mend|repair)(?: \w+)? (?:it|that|them|this)\b|\b(?:it|they) (?:should|must)\b"
    r"|\b(?:can|could|would|will) you (?!tell|explain|show|describe|say|summari)",
    re.IGNORECASE,
)
_ADDS = re.compile(r"\b(?:add|new|create|write|implement|extract)\b[^.;]{0,30}\b(?:function|method|helper|class)", re.I)
_TAKES_AWAY = re.compile(
    r"(?:^|[.,;:] |\b(?:and|then|please|also|you) )(?:remove|delete|drop|get rid of)\b"
    r"((?:(?!\b(?:from|in|of|to|so|that|which|and (?:then|make|keep|use|call))\b)[^.;]){0,80})",
    re.IGNORECASE | re.MULTILINE,
)
_SHORTENS = re.compile(
    r"\b(?:remov|delet|drop|rid\b|short|trim|cut\b|simplif|rewrit|clean|condens|only keep|mov)", re.I
)
_MOVES = re.compile(r"\b(?:move|relocate)\b(?P<what>.{0,120}?)\b(?:in)?to\b[^.;]{0,30}?(?P<where>[\w/-]+\.\w+)", re.I)
_RENAMES = re.compile(r"\brenam|\bcall (?:it|them)\b|\bbe (?:called|named)\b|\bthe name\b", re.IGNORECASE)


def only_asks(request: str) -> bool:
    asked, text = read_request(request), shortened(request)
    enquires = bool(_ENQUIRES.search(text)) and not _ORDER_AFTER.search(text)
    return asked.explains and asked.wants_nothing_done and enquires


def asks_for_work(request: str) -> bool:
    if only_asks(request) or read_request(request).composes:
        return False
    return bool(orders_in(Prose(request)) or _URGES.search(shortened(request)) or intent.seeks_repair(request))


def adds_a_definition(request: str) -> bool:
    return bool(_ADDS.search(shortened(request)))


def renames(request: str) -> bool:
    return bool(_RENAMES.search(shortened(request)))


def may_shorten(request: str) -> bool:
    return bool(_SHORTENS.search(shortened(request)))


def unwanted(request: str) -> set[str]:
    """The words that follow "remove" and its like."""
    return {word for phrase in _TAKES_AWAY.findall(shortened(request)) for word in words_in(phrase)}


def moved(request: str) -> tuple[list[str], str]:
    """The words that may name what is to move, likeliest first, and the file that it is to go to."""
    found = _MOVES.search(shortened(request))
    return ([*words_in(found["what"]), *words_in(request)], found["where"]) if found else ([], "")


def words_in(text: str) -> list[str]:
    """Without the names of files."""
    bare = re.sub(r"(?<![\w/.-])[\w/.-]{1,300}\.(?:py|[cm]?jsx?|tsx?|go|rs|java|c|h|cpp)\b", " ", shortened(text))
    return list(dict.fromkeys(re.findall(r"[A-Za-z_]\w*", bare)))
