"""Telling a call that is made from one that is only shown, by the words around it."""

import re

from ....tools.common.patterns import deferred

# How far from a call its introduction is looked for.
REACH = 240

_FORM = r"(?:calls?|blocks?|format|syntax|tags?|markup)"
_SUGGESTING = r"(?:you|one)(?: can| could| would| might|['\u2019]d) (?:\w+ )?(?:run|call|send|write|use|do|type|try)"
_WITHHOLDING = r"(?:do not|don't|never) (?:run|apply|execute)|without (?:running|applying)"
# These count only as the last words before a call. Earlier, they are as likely to be about the user's code.
_CLOSING = deferred(
    rf"\b(?:(?:for|an?|another) (?:example|sample|illustration)|for instance|e\.g"
    rf"|(?:example|sample) (?:{_FORM}|usage|edit)"
    rf"|{_FORM}\b[^.,]{{0,40}}\b(?:like (?:this|so|the following)|looks? like|as follows)"
    rf"|(?:format|syntax) (?:is|works)|(?:the|this|following) (?:format|syntax)"
    rf"|(?:{_SUGGESTING}|{_WITHHOLDING})(?: it| this| that)?|would (?:be|look like(?: this)?))\W*$"
    r"|\b(?:examples?|(?:file|log|page|guide|readme|docs?|documentation|output) (?:says?|reads|contains))\W{0,3}:\W*$"
    r"|^\W*(?:format|syntax|example)\W*$",
    re.IGNORECASE,
)
# These make their whole sentence the introduction of an example.
_OPENING = deferred(
    r"\W*(?:for example|for instance|hypothetically|to illustrate|(?:an? )?example of"
    r"|(?:here|this|below)(?: is|['\u2019]s) an? (?:example|sample))\b",
    re.IGNORECASE,
)
_ANNOUNCING = deferred(r"\b(?:is|['\u2019]s|for) (?:an )?example[.:]\s", re.IGNORECASE)
_ACTING = deferred(r"\b(?:let me|let's|I will|I'll|now)\b", re.IGNORECASE)
_SHOWING = deferred(
    r"\b(?:for example|an example|examples?\W{0,3}:|examples? (?:of|call|block|usage|edit)|e\.g\.|for instance"
    r"|looks? like(?: (?:this|so|the following)\b|\W{0,3}:)|(?:format|syntax) (?:works|for)\b"
    rf"|(?:the|this|following) (?:format|syntax)\W{{0,3}}:|illustrat|hypothetical|{_SUGGESTING}\b"
    rf"|(?:I|it|that|this|call|block|edit) would (?!like)|{_WITHHOLDING})",
    re.IGNORECASE,
)
_HINTING = deferred(
    r"\b(?:example|e\.g|such as|looks? like|would(?! like)|could|you can|format)\b(?![./]\w)", re.IGNORECASE
)
_QUOTING = deferred(r"^[ \t]*+>[> \t]*+\Z", re.MULTILINE)
_DISOWNING = deferred(
    r"\W*(?:that|this|the above)(?: \w+)?(?:'s| is| was| shows) (?:just |only )?"
    r"(?:an example|an illustration|the (?:format|syntax|shape)|how (?:a|an|the format|it looks)\b)",
    re.IGNORECASE,
)
_HOLDING_BACK = deferred(
    r"\W*(?:(?:shall|should|may) I|(?:do you want|would you like|want) me to|(?:please )?(?:do not|don't)"
    r"|I (?:did not|didn't|have not|haven't|will not|won't)) (?:(?P<runs>run|executed?)|apply|applied)"
    r" (?:it|this|that|them|these|the (?:call|command|change|edit|fix)s?)\b",
    re.IGNORECASE,
)
_SENTENCE_END = deferred(r"(?<!e\.g)[.!?]\s+|\n")


def is_example(before: str, *, marked: bool) -> bool:
    """A call with a model's own markers gets the benefit of the doubt; one without does not."""
    if _QUOTING.search(before[-REACH:]):
        return True
    before = before.strip()[-REACH:]
    last = _SENTENCE_END.split(before)[-1]
    if _CLOSING.search(last) or _OPENING.match(last) or (_ANNOUNCING.search(before) and not _ACTING.search(last)):
        return True
    return not marked and bool(_SHOWING.search(before) or _HINTING.search(last))


def is_disowned(after: str, *, edit: bool) -> bool:
    """Whether the words after a call say that it is not to run. After an edit, "run it" is about the code."""
    after = after[:REACH]
    held = filter(None, map(_HOLDING_BACK.match, _SENTENCE_END.split(after)))
    return bool(_DISOWNING.match(after)) or any(not (edit and each["runs"]) for each in held)
