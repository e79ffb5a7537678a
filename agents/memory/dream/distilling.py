"""Having a model word a candidate, and holding its wording against the trace."""

import re

from ...messages import Message
from ...providers.base import Request
from ..statements import affirmed_in, denied_in
from ..terms import terms_in
from .candidates import GROUNDED, MemoryCandidate

# Room for a model that thinks first.
MAX_REPLY_TOKENS = 600
MAX_WORDS = 35
# The share of the user's terms that a rule has to keep.
KEPT = 0.6

_SYSTEM = "You write down what an assistant should do differently next time. Reply with one sentence and nothing else."
_FRAMING = "use ensure make sure avoid instead prefer future job project rule run code file first remember follow keep"
_SPECIFIC = re.compile(r"[\w./-]*(?:[\d_]|\w[./]\w)[\w./-]*|(?<!\w)--?[a-z][\w-]*")
_NO_RULE = re.compile(r"```|[{}%]|\?$|\b(?:the user|corrected|sorry|apolog\w+|as an ai|this job|none)\b", re.IGNORECASE)


def request_for(candidate: MemoryCandidate) -> Request:
    return Request(_SYSTEM, [Message(role="user", text=candidate.question)], max_tokens=MAX_REPLY_TOKENS, temperature=0)


def sentence_of(reply: str) -> str:
    text = reply.rpartition("</think>")[2].strip().partition("\n")[0]
    text = re.sub(r"^\W*(?:rule|lesson)\W*:\W*?\s", "", text, flags=re.IGNORECASE).strip()
    return text[1:-1] if text[:1] == text[-1:] == '"' else text


def declines(sentence: str) -> bool:
    return sentence.strip(" .*`").upper() == "NONE"


def is_faithful(rule: str, candidate: MemoryCandidate) -> bool:
    """It adds nothing that the trace lacks, and keeps the point and the sense of what the user said."""
    terms, said = set(terms_in(rule)) - set(terms_in(_FRAMING)), candidate.draft.said
    if not terms or not 3 <= len(rule.split()) <= MAX_WORDS or _NO_RULE.search(rule):
        return False
    if len(terms & set(terms_in(candidate.evidence))) < GROUNDED * len(terms):
        return False
    if any(each not in candidate.evidence for each in _specifics(rule)):
        return False
    if not said:  # A lesson that names nothing is a platitude.
        return bool(_specifics(rule) or re.search(r"`\w", rule))
    wanted = set(terms_in(said)) - set(terms_in(_FRAMING))
    keeps_point = len(wanted & terms) >= KEPT * len(wanted) and all(each in rule for each in _specifics(said))
    # Where a denial ends is hard to tell, so it goes by the first thing denied.
    first_denied = next((term for term in terms_in(rule) if term in denied_in(rule)), "")
    turned = denied_in(said) & affirmed_in(rule) or first_denied in affirmed_in(said)
    lost_denial = re.search(r"\b(?:never|not|stop)\b|n't", said, re.I) and not affirmed_in(said) and not denied_in(rule)
    narrowed = len((terms - wanted) & set(terms_in(candidate.draft.about))) > 1
    return keeps_point and not narrowed and not turned and not lost_denial


def _specifics(text: str) -> list[str]:
    return [each.rstrip(".") for each in _SPECIFIC.findall(text)]
