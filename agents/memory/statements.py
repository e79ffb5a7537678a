"""Whether two statements say the same, or the later one takes the earlier one's place.

It reads English wording, and in doubt both stand: a duplicate costs less than a lost fact.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from ...tools.common.patterns import deferred
from .model import TOOL_FAMILIES
from .terms import stem, words_in

_FILLERS = frozenset(
    """a an the is are be am was do does ca wo to for of in at on with by that this it always please should must will
    just also all any every each here use uses used using prefer prefers i we you my our user project repo""".split()  # noqa: SIM905
)
_CHANGES = frozenset("now anymore longer switched changed moved instead rather actually from these days".split())  # noqa: SIM905
_OTHER_FAMILIES = {"indentation": "tabs spaces", "operating system": "linux macos windows"}
_DENIAL = (
    r"\b(?:not|never|no longer|no more|no(?![,.])|avoid|without|stop(?:ped)?|quit|gave up|given up"
    r"|instead of|rather than)\b"
)
_DENIED = deferred(
    rf"(?:{_DENIAL}|n['\u2019]t\b|\b(?:switched|moved|changed) from\b(?=.* to ))"
    r"(.*?)(?=[,;:!]|\.(?: |$)| but | (?:and )?use (?=.* instead)|(?<! switch) to (?=\w+\W*$)|$)",
    re.IGNORECASE,
)
_ENDS = deferred(r"\b(?:no longer|any ?more|stopped|quit|gave up|given up)\b", re.IGNORECASE)
_SLOT = deferred(
    r"(.{1,80}?) (?:now )?(is|are|lives? in|works? (?:at|for)|(?:has |have )?(?:moved"
    r"|changed) to) (?:now )?(\S.{0,60})",
    re.IGNORECASE,
)
# Subjects that have one value at a time.
_SINGLE = deferred(
    r"\b(?:(?:favou?rite|default|preferred|main|current|primary) .+|name|editor|shell|os|browser"
    r"|time ?zone|terminal|city"
    r"|e?mail|address|manager|employer|owner|lead|host|server|cluster|url|branch|region|deadline|\w+ day)$",
    re.IGNORECASE,
)
_DESCRIBES = deferred(
    r"(?:an?|on|in|at|too|very|not|slow|fast|new|old|good|bad|big|small|great|down|up|away|busy|public|private|broken"
    r"|\w+(?:ed|ing|ly|ble|ful))\b"
)
_FIGURE = deferred(r"(.*?) v?(\d[\d.:]*[a-z%]{0,3})((?: [a-z]+){0,2})", re.IGNORECASE)
_FIXES_A_FIGURE = deferred(r"\b(?:is|are|(?:listens|runs) on|uses?|indent with|set to|now)\b", re.IGNORECASE)
_SPEAKER = deferred(r"\W*(i|we|my|our)\b", re.IGNORECASE)
_VALUE = deferred(r"\d|^[A-Z]|[/_.]\w")


@dataclass(frozen=True)
class _Reading:
    text: str
    # What it says, in order, and the part of that which it denies.
    terms: tuple[str, ...]
    denied: frozenset[str]

    @property
    def affirmed(self) -> frozenset[str]:
        return frozenset(self.terms) - self.denied


def denied_in(text: str) -> frozenset[str]:
    return _read(text).denied


def affirmed_in(text: str) -> frozenset[str]:
    return _read(text).affirmed


def repeats(new: str, old: str) -> bool:
    """Whether they differ only in case, punctuation, endings and words that say nothing."""
    first, second = _read(old), _read(new)
    if not second.terms or _symbols(new) != _symbols(old):
        return first.text.casefold() == second.text.casefold()
    return (first.terms, first.denied) == (second.terms, second.denied)


def tells(text: str, fact: str) -> bool:
    """Whether `text` has most of `fact`, in whatever order."""
    wanted = set(_read(fact).terms)
    return bool(wanted) and len(wanted.intersection(_read(text).terms)) >= 0.75 * len(wanted)


def overrules(new: str, old: str) -> str | None:
    """None if both can stand. Otherwise what they are about, where `new` may not say that itself."""
    first, second = _read(old), _read(new)
    if max(len(new), len(old)) > 300 or repeats(new, old):
        return None
    if subject := _same_slot(second.text, first.text) or _same_family(second, first):
        return subject
    return "" if _turns_round(second, first) or _turns_round(first, second, strictly=True) else None


@lru_cache(maxsize=50_000)
def _read(text: str) -> _Reading:
    text = " ".join(text.split()).rstrip(".!")
    text = re.sub(r"(?i)\bvs code\b", "vscode", re.sub(r"(?i)\bcannot\b", "can not", text))
    denied = frozenset(term for phrase in _DENIED.findall(text[:2000]) for term in _terms(phrase))
    return _Reading(text, _terms(text), denied)


def _terms(text: str) -> tuple[str, ...]:
    bare = re.sub(_DENIAL, " ", re.sub(r"n['\u2019]t\b", " ", text), flags=re.IGNORECASE)
    return tuple(stem(word) for word in words_in(bare) if word not in _FILLERS and word not in _CHANGES)


def _symbols(text: str) -> list[str]:
    """What the terms leave out, and which can turn a statement round."""
    return re.findall(r"[<>=$€£¥%]+|(?<!\w)-+\w|\bfrom \w+", text)


def _same_slot(new: str, old: str) -> str:
    """As in "My editor is vim" and "My editor is helix"."""
    if _read(new).denied or _read(old).denied:
        return ""
    figures = [found for text in (new, old) if (found := _FIGURE.fullmatch(text))]
    if figures[1:] and _FIXES_A_FIGURE.search(figures[0][1]):
        frames = [_terms(f"{each[1]} {each[3]}") for each in figures]
        if frames[0] and frames[0] == frames[1] and not _VALUE.search(figures[0][3]):
            return figures[1][1]
    later, earlier = _SLOT.fullmatch(new), _SLOT.fullmatch(old)
    if not (later and earlier) or later[1].lower() != earlier[1].lower():
        return ""
    verbs, values = [each[2].lower() for each in (later, earlier)], [each[3] for each in (later, earlier)]
    names = all(map(_VALUE.search, values))
    if verbs[1] not in ("is", "are"):  # Where someone lives or works.
        moves = verbs[0].endswith(" to") and verbs[1].startswith("live")
        return earlier[1] if names and (verbs[0][:4] == verbs[1][:4] or moves) else ""
    alike = (names or all(" " not in each for each in values)) and not any(map(_DESCRIBES.match, values))
    return earlier[1] if alike and _SINGLE.search(earlier[1]) else ""


def _same_family(new: _Reading, old: _Reading) -> str:
    """As in "My editor is vim" and "I now use helix"."""
    if re.search(r"\b(?:also|too|as well)\b", new.text, re.IGNORECASE):
        return ""
    for family, members in _families().items():
        chosen, former = new.affirmed & members, old.affirmed & members
        if chosen and former and not chosen & former:
            later, earlier = (set(each.terms) - members - set(_terms(family)) for each in (new, old))
            chooses = re.search(r"\b(?:use[sd]?|using|prefers?|indent|my)\b", old.text, re.IGNORECASE)
            if chooses and later == earlier:
                return family
    return ""


def _turns_round(denying: _Reading, affirming: _Reading, *, strictly: bool = False) -> bool:
    """As in "I drink coffee" and "I gave up coffee"."""
    if not denying.denied & affirming.affirmed:
        return False
    extra = affirming.affirmed - set(denying.terms)
    # A narrower rule is an exception to a wider one, and both stand.
    narrower = denying.denied - set(affirming.terms)
    own = all(_SPEAKER.match(each.text) for each in (denying, affirming))
    ends_a_habit = (
        own and _ENDS.search(denying.text) and len(extra) <= 2 and " and " not in affirming.text and not strictly
    )
    return not narrower and (not extra or bool(ends_a_habit))


@cache
def _families() -> dict[str, frozenset[str]]:
    return {name: frozenset(_terms(members)) for name, members in (TOOL_FAMILIES | _OTHER_FAMILIES).items()}
