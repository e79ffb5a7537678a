"""Repeat rules: read from words or from an RRULE, followed, cut in two and shifted."""

import re
from calendar import weekday
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import Annotated

from dateutil.rrule import rrulestr
from pydantic import Field

from ..common.errors import ToolError
from ..common.text import one_line
from .dates import COUNTS, LAST_YEAR, WEEKDAY, Clock, Moment

Repeat = Annotated[str, Field(max_length=300, description="Such as daily, every 2 weeks, every Monday until 1 May")]

DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")

_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_SYNONYMS = {
    r"\bdaily\b": "day",
    r"\b(?:biweekly|fortnightly)\b": "2 week",
    r"\bquarterly\b": "3 month",
    r"\bannually\b": "year",
    r"\b(week|month|year)ly\b": r"\1",
    r"\bother\b": "2",
    r"\b(?:week|work)days?\b|\bmon(?:day)?(?:-| to )fri(?:day)?\b": "mon tue wed thu fri",
    r"\bweekends?\b": "sat sun",
    **{rf"\b{word}\b": str(number) for word, number in COUNTS.items() if number > 1},
    r"\b(?:every|each|on|and|the|of)\b|,": " ",
}
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_PARTS = "FREQ INTERVAL COUNT UNTIL BYDAY BYMONTHDAY BYMONTH BYSETPOS BYYEARDAY BYWEEKNO WKST"


@dataclass(frozen=True)
class RepeatRule:
    """An RRULE, as its parts by name."""

    parts: dict[str, str]

    @classmethod
    def of(cls, rrule: str) -> "RepeatRule":
        pairs = (part.partition("=") for part in rrule.upper().removeprefix("RRULE:").split(";") if part)
        return cls({name.strip(): value.strip() for name, _, value in pairs})

    @classmethod
    def read(cls, text: str, start: Moment, clock: Clock) -> "RepeatRule":
        """Raises ToolError unless it comes round at least once, and at most daily."""
        try:
            rule = cls.of(text.strip()) if "FREQ=" in text.upper() else _from_words(text.lower(), start, clock)
            if rule.parts["FREQ"] in ("HOURLY", "MINUTELY", "SECONDLY") or rule.times_an_hour > 1:
                raise ToolError(f"{one_line(text)!r} repeats more often than daily, which is the limit.")
            sound = rule.parts["FREQ"] in _FREQUENCIES.values() and set(rule.parts) <= set(_PARTS.split())
            if sound and all(0 < int(rule.parts.get(name, 1)) <= 10_000 for name in ("INTERVAL", "COUNT")):
                rule = rule._ending(rule._until(start), start) if "UNTIL" in rule.parts else rule
                if rule.comes_round(start) and next(rule.starts(start), None):
                    return rule
                raise ToolError(f"{one_line(text)!r} never comes round after {start:%Y-%m-%d}.")
        except (ValueError, LookupError, TypeError):
            pass
        raise ToolError(
            f"Cannot read {one_line(text)!r} as a repeat. Write it like daily, every 2 weeks, every Monday and "
            "Thursday until 1 May, monthly 6 times, or as an RRULE of a day or more."
        )

    def __str__(self) -> str:
        return ";".join(f"{name}={value}" for name, value in sorted(self.parts.items(), key=lambda p: p[0] != "FREQ"))

    def starts(self, first: Moment) -> Iterator[Moment]:
        """By the wall clock, so that ten o'clock stays ten o'clock when the clocks change."""
        last = _wall(self._until(first)) if "UNTIL" in self.parts else datetime(LAST_YEAR, 12, 31)
        # Some programs write COUNT=-1 for a series with no end.
        unused = ("UNTIL", "COUNT") if self.parts.get("COUNT", "").startswith("-") else ("UNTIL",)
        for each in rrulestr(str(self._without(*unused)), dtstart=_wall(first)):
            if each > last:
                return
            yield each.replace(tzinfo=first.tzinfo) if isinstance(first, datetime) else each.date()

    def comes_round(self, first: Moment) -> bool:
        """Within 40 years or so, whatever its end. Ask before `starts`, which would search up to the year 9999."""
        if not any(name.startswith("BY") for name in self.parts):
            return True
        rule = self._without("UNTIL", "COUNT")
        if self.parts.get("FREQ") in ("DAILY", "HOURLY") and (positions := self.values("BYSETPOS")):
            # Every day or hour has the same times to pick from, so one look is enough.
            hours = len(self.values("BYHOUR")) if self.parts["FREQ"] == "DAILY" else 1
            if min(abs(int(each)) for each in positions) > max(hours, 1) * self.times_an_hour:
                return False
            rule = rule._without("BYSETPOS")
        # Only that year stops dateutil, so the search starts just before it, in a year with the same calendar.
        kind = (first.year % 4, weekday(first.year, 3, 1))
        year = next(each for each in range(9932, 9960) if (each % 4, weekday(each, 3, 1)) == kind)
        return any(rrulestr(str(rule), dtstart=_wall(first).replace(year=year)))

    def values(self, name: str) -> set[str]:
        return set(filter(None, self.parts.get(name, "").split(",")))

    @property
    def times_an_hour(self) -> int:
        return (len(self.values("BYMINUTE")) or 1) * (len(self.values("BYSECOND")) or 1)

    def pinned(self, first: Moment) -> "RepeatRule":
        """With its day spelt out, so that putting one date off does not move all that follow."""
        days = {"WEEKLY": {"BYDAY": DAYS[first.weekday()]}, "MONTHLY": {"BYMONTHDAY": str(first.day)}}
        picks = any(name.startswith("BY") for name in self.parts)
        return self if picks else RepeatRule(self.parts | days.get(self.parts["FREQ"], {}))

    def cut(self, first: Moment, at: Moment) -> tuple["RepeatRule", "RepeatRule"]:
        """The rule for what comes before `at`, and the rule from there on."""
        ending = self._ending(at - (timedelta(seconds=1) if isinstance(at, datetime) else timedelta(1)), first)
        if "COUNT" not in self.parts:
            return ending, self
        used = sum(1 for _ in takewhile(lambda each: each < at, self.starts(first)))
        return ending, RepeatRule(self.parts | {"COUNT": str(max(int(self.parts["COUNT"]) - max(used, 1), 1))})

    def shifted(self, old: Moment, new: Moment) -> "RepeatRule":
        """For a series whose first start moves. Raises ToolError if its days could not simply follow."""
        days, rule = (_wall(new).date() - _wall(old).date()).days, self
        picks = {name for name in self.parts if name.startswith("BY")}
        if days and picks == {"BYDAY"} and self.parts["FREQ"] == "WEEKLY":
            turned = {name: DAYS[(n + days) % 7] for n, name in enumerate(DAYS)}
            week = {"WKST": turned[self.parts.get("WKST", "MO")]} if self.parts.get("INTERVAL", "1") != "1" else {}
            rule = RepeatRule(
                self.parts | week | {"BYDAY": ",".join(map(turned.__getitem__, self.parts["BYDAY"].split(",")))}
            )
        elif (days and picks) or picks & {"BYHOUR", "BYMINUTE"}:
            raise ToolError(
                "This series picks its own days. To move it, give calendar_update_event a new `repeat` too."
            )
        if "UNTIL" not in self.parts:
            return rule
        last = _wall(self._until(old)) + (_wall(new) - _wall(old))
        return rule._ending(last.replace(tzinfo=new.tzinfo) if isinstance(new, datetime) else last.date(), new)

    def _until(self, first: Moment) -> Moment:
        text = self.parts["UNTIL"]
        until = datetime.fromisoformat(text if "T" in text else f"{text}T235959")
        if not isinstance(first, datetime):
            return until.date()
        return until.astimezone(first.tzinfo) if until.tzinfo and first.tzinfo else until.replace(tzinfo=first.tzinfo)

    def _ending(self, last: Moment, first: Moment) -> "RepeatRule":
        if isinstance(last, datetime) and isinstance(first, datetime):
            until = f"{last.astimezone(UTC):%Y%m%dT%H%M%SZ}" if last.tzinfo else f"{last:%Y%m%dT%H%M%S}"
        else:
            until = f"{last:%Y%m%d}"
        return RepeatRule(self._without("COUNT").parts | {"UNTIL": until})

    def _without(self, *names: str) -> "RepeatRule":
        return RepeatRule({key: value for key, value in self.parts.items() if key not in names})


def _wall(moment: date) -> datetime:
    return moment.replace(tzinfo=None) if isinstance(moment, datetime) else datetime.combine(moment, time())


def _from_words(text: str, start: Moment, clock: Clock) -> RepeatRule:
    text, _, until = text.partition(" until ")
    at_start = replace(clock, now=max(clock.now, clock.instant(start).astimezone(clock.zone)))
    parts = {"UNTIL": f"{clock.day_of(at_start.read(until)):%Y%m%d}"} if until else {}
    for words, meaning in _SYNONYMS.items():
        text = re.sub(words, meaning, text)
    text = " ".join(text.split())
    if count := re.search(r" (?:for )?(\d+) (?:times|occurrences)$", text):
        parts["COUNT"], text = count[1], text[: count.start()]
    elif lasting := re.search(r" for (\d+ (?:day|week|month|year)s?)$", text):
        parts["UNTIL"], text = f"{at_start.read(f'in {lasting[1]}') - timedelta(1):%Y%m%d}", text[: lasting.start()]
    if found := re.fullmatch(r"(?:month )?(\d\d?)(?:st|nd|rd|th)(?: month)?", text):
        return RepeatRule({"FREQ": "MONTHLY", "BYMONTHDAY": found[1], **parts})
    if found := re.fullmatch(rf"(?:month )?({'|'.join(_PLACES)}) (day|{WEEKDAY})(?: month)?", text):
        place = _PLACES[found[1]]
        pick = {"BYMONTHDAY": str(place)} if found[2] == "day" else {"BYDAY": f"{place}{found[2][:2].upper()}"}
        return RepeatRule({"FREQ": "MONTHLY", **pick, **parts})
    found = re.fullmatch(rf"(?:(\d+) )?(?:(day|week|month|year)s? ?)?((?:(?:{WEEKDAY})s? ?)*)", text)
    if not found or not (found[2] or found[3]) or (found[3] and found[2] not in (None, "week")):
        raise ValueError(text)
    parts |= {"INTERVAL": found[1]} if found[1] else {}
    parts |= {"BYDAY": ",".join(day[:2].upper() for day in found[3].split())} if found[3] else {}
    # A month that is too short would be skipped, and people mean its last day.
    if (found[2] == "month" and start.day > 28) or (found[2] == "year" and (start.month, start.day) == (2, 29)):
        parts |= {"BYMONTHDAY": ",".join(map(str, range(28, start.day + 1))), "BYSETPOS": "-1"}
        parts |= {"BYMONTH": "2"} if found[2] == "year" else {}
    return RepeatRule({"FREQ": _FREQUENCIES[found[2] or "week"], **parts})
