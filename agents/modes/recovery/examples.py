"""Telling a call that is made from one that is only shown, by the words around it."""

import re

# How far from a call its introduction is looked for.
REACH = 240

_SHOWING = re.compile(
    r"\b(?:for example|an example|examples?\W{0,3}:|examples? (?:of|call|block|usage|edit)|e\.g\.|for instance"
    r"|looks? like(?: this| so| the following|\W{0,3}:)|(?:format|syntax) (?:is|works|for|of)\b"
    r"|(?:the|this|following) (?:format|syntax)\W{0,3}:|illustrat|hypothetical"
    r"|(?:you|one) (?:can|could|would|might) (?:\w+ )?(?:run|call|send|write|use|do|type|try)\b"
    r"|(?:I|it|that|this|call|block|edit) would (?!like)|(?:do not|don't|never) (?:run|apply|execute)"
    r"|without (?:running|applying))|^\W*(?:format|syntax|example)\W*$",
    re.IGNORECASE,
)
_HINTING = re.compile(r"\b(?:example|e\.g|such as|looks? like|would|could|you can|format)\b(?![./]\w)", re.IGNORECASE)
_DISOWNING = re.compile(
    r"\W*(?:that|this|the above)(?: \w+)?(?:'s| is| was| shows) (?:just |only )?"
    r"(?:an example|an illustration|the (?:format|syntax|shape)|how (?:a|an|the format|it looks)\b)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


def is_example(before: str, after: str, *, marked: bool) -> bool:
    """A call with a model's own markers gets the benefit of the doubt; one without does not."""
    before = before.strip()[-REACH:]
    if _DISOWNING.match(after[:REACH]):
        return True
    if marked:
        return bool(_SHOWING.search(_SENTENCE_END.split(before)[-1]))
    return bool(_SHOWING.search(before) or _HINTING.search(before[-REACH // 2 :]))
