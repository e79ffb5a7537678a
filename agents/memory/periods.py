"""The past days that a query speaks of, in English or as ISO dates."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import NamedTuple

from ...tools.common.terms import MONTH, month_number

MAX_PERIODS = 3

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNTS = {"a": 1, "couple": 2, "few": 3} | {word: n for n, word in enumerate(_NUMBERS, 1)}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_WEEKDAY, _UNIT = "|".join(_WEEKDAYS), "|".join(_DAYS_IN)
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_PART = "(?:morning|afternoon|evening|night)"
# How many days ago each began, and how many it lasted. A night runs past midnight.
_NEAR = {"day before yesterday": (2, 1), "yesterday": (1, 1), "last night": (1, 1.25), "the other day": (7, 7)}
# The longer forms come first, since each takes its words away from those after it.
_RELATIVE = [
    re.compile(rf"\b(?P<since>since )?(?:{form})\b(?! (?:of|before)\b)")
    for form in (
        rf"(?P<weekday>{_WEEKDAY}),? (?:of )?(?P<week>last|this) week",
        rf"(?P<week>last|this) week(?:'s|,? on)? (?P<weekday>{_WEEKDAY})",
        rf"(?P<weekday>{_WEEKDAY}),? {_COUNT} (?P<unit>week)s? ago",
        rf"{_COUNT} (?P<unit>week)s? ago,? (?:on )?(?P<weekday>{_WEEKDAY})",
        rf"(?:(?P<weekday>{_WEEKDAY})|(?P<unit>weekend|week|month|year)) (?P<which>before last)",
        rf"(?:(?P<which>last|past|previous|this|next|coming|every|each) )?(?P<weekday>{_WEEKDAY})(?: {_PART})?",
        rf"(?P<near>{'|'.join(_NEAR)}|today|tonight|this(?= {_PART}))(?: {_PART})?",
        rf"{_COUNT} (?P<unit>{_UNIT})s? (?:ago|back)",
        rf"(?P<rolling>last|past) {_COUNT} (?P<unit>{_UNIT})s",
        rf"(?P<rolling>past|(?<=the )last) (?P<unit>{_UNIT})",
        r"(?P<which>last|past|previous|this|(?:at|on|over) the) (?P<unit>weekend)",
        r"(?P<which>last|previous|this) (?P<unit>week|month|year)",
    )
]
# "On Friday" and "this weekend" lie ahead, unless the query looks back. In "Friday, 5 March" the date decides.
_EITHER_WAY = re.compile(rf"(?:this |(?:at|on|over) the )?(?:{_WEEKDAY}|weekend)(?: {_PART})?")
_LOOKS_BACK = re.compile(r"\b(?:did|was|were|had|said|told|spoke|made|from|[a-z]+[a-df-z]ed|agreed)\b")

_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(rf"\b(?:{_DAY} (?:of )?)?({MONTH})\b\.?(?: {_DAY}\b)?,? ?(?:(?:of )?((?:19|20)\d\d)\b)?")
_NUMERIC = re.compile(r"\b((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?\b")
_YEAR = re.compile(r"\b(?:in|during|of) ((?:19|20)\d\d)\b")


class Period(NamedTuple):
    start: float
    end: float
    # Words such as "last Tuesday", which meant another day wherever an episode has them.
    words: str = ""

    def holds(self, moment: float, grace: float = 0) -> bool:
        return self.start <= moment < self.end + grace


def periods_in(query: str, now: datetime) -> list[Period]:
    """Days begin in the zone of `now`, and weeks on Monday."""
    text, today = " ".join(query.lower().replace("\u2019", "'").split()), datetime.combine(now, time(), now.tzinfo)
    periods = []
    for year, month, day in _dates(text):
        with suppress(ValueError):
            start = today.replace(year=year or now.year, month=month or 1, day=day or 1)
            start = start.replace(year=start.year - 1) if not year and start > now else start
            end = start + timedelta(1) if day else _first(start, 1 if month else 12)
            periods.append(Period(start.timestamp(), end.timestamp()))
    past = not periods and _LOOKS_BACK.search(text)
    for form in _RELATIVE:
        for found in form.finditer(text):
            # Some systems have no timestamp for "999 years ago".
            with suppress(ValueError, OverflowError, OSError):
                if (past or not _EITHER_WAY.fullmatch(found[0])) and (span := _span(found.groupdict(), today)):
                    end = today + timedelta(1) if found["since"] else span[1]
                    periods.append(Period(span[0].timestamp(), end.timestamp(), found[0]))
        text = form.sub("|", text)
    return periods[:MAX_PERIODS]


def _span(said: dict[str, str], today: datetime) -> tuple[datetime, datetime] | None:
    def days(ago: float, length: float = 1) -> tuple[datetime, datetime]:
        return today - timedelta(ago), today - timedelta(ago - length)

    which, unit, written = said.get("which"), said.get("unit", ""), said.get("count") or "1"
    count, back = _COUNTS.get(written) or int(written), {"this": 0, "before last": 2}.get(which or "", 1)
    if which in ("next", "coming", "every", "each"):
        return None
    if near := said.get("near"):
        return days(*_NEAR.get(near, (0, 1)))
    if weekday := said.get("weekday"):
        ago = today.weekday() - _WEEKDAYS.index(weekday)
        if said.get("week") or unit:
            return days(ago + 7 * count * (said.get("week") != "this"))
        return days(ago if which == "this" else (ago % 7 or 7) + 7 * (back - 1))
    if unit == "weekend":
        saturday = today.weekday() + 2
        return days(saturday - 7 if not back and saturday >= 7 else saturday + 7 * (back == 2), 2)
    if said.get("rolling"):
        return days(count * _DAYS_IN[unit], count * _DAYS_IN[unit] + 1)
    if not which:
        # "Two weeks ago" is good to half a week, and "a few days ago" to two days.
        slack = int(_DAYS_IN[unit] * {"few": 2, "couple": 1}.get(written, 0.5))
        return days(count * _DAYS_IN[unit] + slack, 2 * slack + 1)
    if unit == "week":
        return days(today.weekday() + 7 * back, 7)
    start, months = (today, 1) if unit == "month" else (today.replace(month=1, day=1), 12)
    return _first(start, -back * months), _first(start, (1 - back) * months)


def _first(day: datetime, months_on: int) -> datetime:
    year, month = divmod(day.year * 12 + day.month - 1 + months_on, 12)
    return day.replace(year=year, month=month + 1, day=1)


def _dates(text: str) -> Iterator[tuple[int, int, int]]:
    """Year, month and day, each 0 where it is not given."""
    found = [(int(year), int(month), int(day or 0)) for year, month, day in _NUMERIC.findall(text)]
    for each in _WRITTEN.finditer(text):
        day, year = each[1] or each[3], each[4]
        # Alone, "may" and "march" are verbs.
        if day or year or text.endswith(("in ", "during ", "last "), 0, each.start()):
            found.append((int(year or 0), month_number(each[2]), int(day or 0)))
    yield from found or ((int(year), 0, 0) for year in _YEAR.findall(text))
