"""What kind of thing a request asks for, as far as that decides what a guided model is offered."""

import re

from .wording import intent
from .wording.orders import orders_in
from .wording.prose import Prose, shortened
from .wording.requests import read_request

_WH = "what|which|who|whose|why|how|where|when|whether"
_ENQUIRES = re.compile(
    r"\?|(?:^|[.,:;!] |\byou |\bplease )(?:what|which|who|why|how|explain|describe|tell me|show me|summari[sz]e)\b",
    re.IGNORECASE | re.MULTILINE,
)
_SEEKS_TO_KNOW = re.compile(
    rf"(?:^|[.,:;!] |\band )(?:{_WH}|is|are|does|do|did|can(?! you)|in which)\b(?<!when)[^.!]*(?:\.\w[^.!]*)*\?"
    r"|^(?:does|is|are|where (?:is|are|do|does)|name the|list (?:the|all|every) (?:function|file|class|method)\w*)\b"
    rf"|\b(?:to know|curious|wonder(?:ing)?|(?:remind|tell) me|me know|say|find(?: out)?|you (?:check|see))"
    rf",? (?:{_WH})\b"
    r"|\b(?:need|want|like) to know\b|\btell me\b",
    re.IGNORECASE,
)
# Orders that only lead up to a question.
_LOOKS = re.compile(r"(?:have a |take a )?look.*|find|check|see|say|name|read|open|list|tell.*|remind|let|need|know")
_SYMPTOM = re.compile(r"\b(?:instead of|but|expect\w*|meant|supposed|incorrect\w*|still|never|doesn't|isn't)\b", re.I)
_URGES = re.compile(
    r"\b(?:should|must|needs?|wants?|please|instead|(?:can|could|would|will) you|i'd like|let|give)\b", re.IGNORECASE
)
_ORDER_AFTER = re.compile(
    r"(?<!to )(?<!i )\b(?:fix|sort|make|get|change|add|mend|repair)(?: \w+)? (?:it|that|them|this)\b"
    r"|\b(?:it|they) (?:should|must)\b"
    r"|\b(?:can|could|would|will) you (?!(?:please )?(?:tell|explain|show|describe|say|summari|check wh|remind))"
    r"|\b(?:please do|do it|do so|go ahead)\b(?! not)",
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
    if _ORDER_AFTER.search(text):
        return False
    if asked.explains and asked.wants_nothing_done and _ENQUIRES.search(text):
        return True
    only_looks = all(_LOOKS.fullmatch(order.verb) for order in orders_in(Prose(request)))
    return bool(_SEEKS_TO_KNOW.search(text)) and only_looks and not (asked.wanted or asked.edits)


def reports_a_fault(request: str) -> bool:
    return intent.seeks_repair(request) or bool(_SYMPTOM.search(shortened(request)))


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
