"""How urgent a message is and what it asks for, by English patterns. They give their reasons, and miss things."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from ..common.errors import ToolError
from ..common.text import one_line
from ..daily.dates import MONTH, WEEKDAY, Clock, Moment
from ..email.mailboxes import Mail
from ..research.passages import passages_of

MAX_ACTIONS = 5
MAX_READ_CHARACTERS = 5000

Urgency = Literal["urgent", "high", "normal", "low"]

_PRESSING = (
    r"(?<!not )(?<!non-)(?<!nothing )(?<!n't )"
    r"\b(urgent(?:ly)?|asap|as soon as possible|immediately|emergency|final notice|overdue|time.sensitive)\b"
)
_ASKS = (
    r"^(?:(?:hi|hello|hey|dear) \w+, |also,? |and |oh,? |\w+, |(?:no|ok|hi)[.!] )?"
    r"(?:(?:can|could|would|will) you(?: please)?|please,?|kindly|(?:don't|do not) forget to|remember to"
    r"|make sure (?:to|you)|(?:i|we) need you to|you (?:need|have) to|you must"
    r"|action(?: item| required| needed)?:|to-?do:|reminder:|\[ \]) (?:also )?(?P<what>.{3,})"
)
_PLEASANTRY = (
    r"(?:find|see|note|feel free|do not|don't|ignore|disregard|consider the env|accept (?:my|our)|enjoy|believe|imagine"
    r"|be (?:aware|advised))\b|.*\bif you have any (?:questions|concerns)"
)
_DAY = (
    rf"(?:(?:next|this) )?(?:{WEEKDAY})\b|today|tonight|tomorrow|eod"
    r"|(?:the )?end of (?:the |this |next )?(?:day|week|month)"
    rf"|\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d\d?(?:st|nd|rd|th)? (?:of )?(?:{MONTH})\b(?:,? \d{{4}})?"
    rf"|(?:{MONTH})\.? \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
)
_DEADLINE = (
    rf"\b(?:by|before|until|due(?: on| by)?|deadline(?: is|:)?|no later than) "
    r"(?:noon |\d\d?(?::\d\d)? ?[ap]m )?(?:on )?"
    rf"(?:(?:{WEEKDAY}),? (?=\d|{MONTH}))?({_DAY})|\b(today|tonight|tomorrow)\b"
)


@dataclass(frozen=True)
class Action:
    title: str
    due: Moment | None


@dataclass(frozen=True)
class Judgement:
    urgency: Urgency
    reasons: tuple[str, ...]
    actions: tuple[Action, ...]


def judge(mail: Mail, clock: Clock) -> Judgement:
    """It blocks."""
    letter = mail.letter
    if letter.is_bulk and not mail.stored.starred:
        # Advertising always says that it is urgent. A team's list or an alert means it.
        if not letter.is_newsletter and (alarm := re.search(_PRESSING, letter.subject, re.IGNORECASE)):
            return Judgement("high", (f"says “{alarm[1].lower()}”", "a list or automatic mail"), ())
        return Judgement("low", ("a list or automatic mail",), ())
    words = letter.own_words[:MAX_READ_CHARACTERS].replace("\u2019", "'").replace("\xa0", " ")
    then = replace(clock, now=mail.date.astimezone(clock.zone))
    actions = _actions(letter.subject, words, then)
    pressing = re.search(_PRESSING, f"{letter.subject}\n{words}", re.IGNORECASE)
    due = min((clock.day_of(each.due) for each in actions if each.due), default=None)
    signs = {
        f"says “{pressing and pressing[1].lower()}”": 3 * bool(pressing),
        f"due {due}": 0
        if not due
        else 2
        if due <= clock.today + timedelta(1)
        else int(due <= clock.today + timedelta(7)),
        "asks for something": int(bool(actions)),
        "starred": 2 * mail.stored.starred,
        "marked important": int(
            letter.header("importance").lower() == "high" or letter.header("x-priority")[:1] in ("1", "2")
        ),
    }
    score = sum(signs.values())
    return Judgement(
        "urgent" if score >= 3 else "high" if score else "normal", tuple(s for s in signs if signs[s]), actions
    )


def _actions(subject: str, words: str, clock: Clock) -> tuple[Action, ...]:
    sentences = passages_of(words)
    actions = {}
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if what := _asked(sentence):
            due = _deadline(sentence, clock) or (
                None if _asked(following) else _deadline(following, clock, plainly=True)
            )
            actions[what] = Action(what, due or _deadline(subject, clock, plainly=True))
    if (
        not actions
        and (due := _deadline(f"{subject}. {words}", clock, plainly=True))
        and re.search(r"(?i)\bdue\b|deadline", f"{subject} {words}")
    ):
        return (Action(one_line(subject, 120) or "Answer a message", due),)
    if not actions and (what := _asked(subject)):
        return (Action(what, _deadline(subject, clock)),)
    return tuple(actions.values())[:MAX_ACTIONS]


def _asked(sentence: str) -> str:
    found = re.match(_ASKS, sentence.lstrip("*• "), re.IGNORECASE)
    if not found or re.match(_PLEASANTRY, found["what"], re.IGNORECASE):
        return ""
    what = one_line(re.sub(r"(?i),? (?:please|thanks)$", "", found["what"].rstrip(" .?!")), 120)
    return what[:1].upper() + what[1:]


def _deadline(text: str, clock: Clock, *, plainly: bool = False) -> Moment | None:
    """As of the day that the message was written. A date that could be two is left out."""
    for found in re.finditer(_DEADLINE, text, re.IGNORECASE):
        with suppress(ToolError):
            if found[1] or not plainly:
                return clock.read(found[1] or found[2])
    return None
