"""Whether two statements say the same, or the later one takes the earlier one's place.

It reads English wording, and in doubt both stand: a duplicate costs less than a lost fact.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from . import families
from .terms import stem, words_in

_FILLERS = frozenset(
    """a an the is are be am was do does ca wo to for of in at on with by that this it always please should must will
    just also all any every each here use uses used using prefer prefers i we you my our user project repo""".split()  # noqa: SIM905
)
_CHANGES = frozenset("now anymore longer switched changed moved instead rather actually from these days".split())  # noqa: SIM905
_DENIAL = (
    r"\b(?:not|never|no longer|no more|no(?![,.])|avoid|without|stop(?:ped)?|quit|gave up|given up"
    r"|instead of|rather than)\b"
)
_DENIED = re.compile(
    rf"(?:{_DENIAL}|n['\u2019]t\b|\b(?:switched|moved|changed) from\b(?=.* to ))"
    r"(.*?)(?=[,;:!]|\.(?: |$)| but | (?:and )?use (?=.* instead)|(?<! switch) to (?=\w+\W*$)|$)",
    re.IGNORECASE,
)
_ENDS = re.compile(r"\b(?:no longer|any ?more|stopped|quit|gave up|given up)\b", re.IGNORECASE)
_SAYS_CHANGE = re.compile(r"\b(?:now|no longer|any ?more|switched|changed|moved|instead)\b", re.IGNORECASE)
_SLOT = re.compile(
    r"((?:my|our|the) .{1,80}?|i|we) (?:now )?(is|are|lives? in|works? (?:at|for)|(?:listens|runs) on"
    r"|(?:has |have )?(?:moved|changed) to) (?:now )?(\S.{0,60})",
    re.IGNORECASE,
)
_MANY = re.compile(r"\b(?:friend|colleague|hobby|goal|sister|brother|son|daughter|cat|dog|note|fact|task)$", re.I)
_FIGURE = re.compile(r"(.*\b(?:port|version|python|node|is|are|to|at|of)) v?(\d[\d.:]*)((?: [a-z]+){0,2})", re.I)
_SPEAKER = re.compile(r"\W*(i|we|my|our)\b", re.IGNORECASE)
_VALUE = re.compile(r"\d|^[A-Z]|[/_.]\w")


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
    """Whether `new` says nothing that `old` does not."""
    first, second = _read(old), _read(new)
    if not second.terms or _symbols(new) != _symbols(old):
        return first.text.casefold() == second.text.casefold()
    if first.denied != second.denied:
        return False
    rest = iter(first.terms)
    is_shorter_form = len(second.terms) >= max(3, 0.75 * len(first.terms)) and all(t in rest for t in second.terms)
    adds_a_figure = any(term.isdigit() for term in set(first.terms) - set(second.terms))
    return first.terms == second.terms or (is_shorter_form and not adds_a_figure)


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
    denied = frozenset(term for phrase in _DENIED.findall(text[:2000]) for term in _terms(phrase))
    return _Reading(text, _terms(text), denied)


def _terms(text: str) -> tuple[str, ...]:
    bare = re.sub(_DENIAL, " ", re.sub(r"n['\u2019]t\b", " ", text), flags=re.IGNORECASE)
    return tuple(stem(word) for word in words_in(bare) if word not in _FILLERS and word not in _CHANGES)


def _symbols(text: str) -> list[str]:
    return re.findall(r"[<>=]+|(?<!\w)-+\w", text)


def _same_slot(new: str, old: str) -> str:
    """As in "My editor is vim" and "My editor is helix"."""
    figures = [_FIGURE.fullmatch(text) for text in (new, old)]
    if figures[0] and figures[1]:
        frames = [_terms(f"{each[1]} {each[3]}") for each in figures if each]
        if frames[0] == frames[1] and len(frames[0]) > 1 and _read(new).denied == _read(old).denied:
            return figures[1][1]
    later, earlier = _SLOT.fullmatch(new), _SLOT.fullmatch(old)
    if not (later and earlier) or later[1].lower() != earlier[1].lower() or _MANY.search(later[1]):
        return ""
    if _read(new).denied or _read(old).denied:
        return ""
    same_verb, moved = later[2].lower() == earlier[2].lower(), later[2].lower().endswith(" to")
    short = max(len(later[3].split()), len(earlier[3].split())) <= 2
    names = all(_VALUE.search(each[3]) for each in (later, earlier))
    holds_one = short and (later[1].lower().startswith("my ") or (names and later[2].lower() not in ("is", "are")))
    said = (short or names) and (same_verb or (moved and names)) and _SAYS_CHANGE.search(new)
    return earlier[1] if said or (same_verb and holds_one) else ""


def _same_family(new: _Reading, old: _Reading) -> str:
    """As in "My editor is vim" and "I now use helix"."""
    if re.search(r"\b(?:also|too|as well)\b", new.text, re.IGNORECASE):
        return ""
    for family, members in _families().items():
        chosen, former = new.affirmed & members, old.affirmed & members
        if chosen and former and not chosen & former:
            later, earlier = (set(each.terms) - members - set(_terms(family)) for each in (new, old))
            chooses = re.search(r"\b(?:use[sd]?|using|prefers?|with|my)\b", old.text, re.IGNORECASE)
            if chooses and (later == earlier or (later < earlier and _SAYS_CHANGE.search(new.text))):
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
    ends_a_habit = own and _ENDS.search(denying.text) and len(extra) <= 2 and not strictly
    return not narrower and (not extra or bool(ends_a_habit))


@cache
def _families() -> dict[str, frozenset[str]]:
    return {name: frozenset(_terms(members)) for name, members in (families.TOOLS | families.OTHERS).items()}
