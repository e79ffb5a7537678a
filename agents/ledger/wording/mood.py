"""Whether some words of an answer are asserted, rather than supposed, advised, reported or denied."""

from .words import any_of, rx

_UNREAL = rx(
    any_of(
        r"if, whether, unless, until, once(?! I\b| more| again), only when, whenever, before, suppose, imagine",
        r"assum\w+, would, could, should, might, may, will, must, can(?! (?:confirm|see|find|report))",
        r"expect\w*, hop\w+, wants?, (?<!no )needs? to, requires?, aims?, goal, ideally, try, tried, let me, let's",
        r"to (?:ensure|make|get|confirm|verify|check|see), make sure, ensures?, checks that, means",
        r"says?, said, claim\w*, stat(?:es|ed), told me, mentions?, you (?:asked|wrote)",
        r"usually, typically, normally, generally, in general, example(?!\.\w), recommend, suggest",
        "since your, promise, for when",
    )
    + r"|'ll\b(?! find)|'d\b"
)
_NEGATIVE = rx(any_of("not, no, never, none, nothing, neither, nor, unable, cannot, without, failed to") + r"|n't\b|❌")
_CLAUSE = rx(
    r",? (?:but|however|although|though|while)\b|, (?:and|so)\b|[,:] (?=(?:I|we)\b(?! (?:said|wrote)))| and (?=I\b)"
)
# "To make it pass, I changed the sign" opens with a purpose and goes on with a fact.
_OPENING = rx(r"^(?:to|in order to|no need to|as (?:you )?\w+|before \w+ing)\b[^,]*, ")
_SUPPOSED = rx(r"^(?:if|once(?! I\b)|when(?! I\b)|after you|suppose|unless)\b")
_CONDITION = rx(
    r"^[\w§ ]{0,24}?"
    + any_of(
        r"if, when(?! I\b), once, unless, after you, provided, as long as, only, before, because of, by(?! §)",
        "except, apart from, aside from, but one, other than",
    )
)


def is_real(text: str, start: int, end: int) -> bool:
    clause = _OPENING.sub("", _CLAUSE.split(text[:start])[-1])
    denied = _NEGATIVE.search(clause.rpartition(",")[2].rpartition(":")[2] + text[start:end])
    return not (_SUPPOSED.match(text) or _UNREAL.search(clause + text[start:end]) or denied)


def is_conditional(rest: str) -> bool:
    """Whether what follows a statement takes it back or limits it."""
    return bool(_CONDITION.match(rest))
