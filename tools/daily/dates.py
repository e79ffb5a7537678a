"""Dates and times as people write them, in English. The parsers on offer guess where this one has to refuse."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from dateutil.relativedelta import relativedelta
from pydantic import Field

from ..common.errors import ToolError
from ..common.patterns import deferred
from ..common.terms import MONTH, month_number
from ..common.text import one_line
from ..contract import ToolContext
from .settings import WEEKDAYS, DailySettings

# A plain date stands for a whole day. A datetime always has a zone.
Moment = date | datetime
When = Annotated[str, Field(max_length=200)]

FIRST_YEAR, LAST_YEAR = 1900, 2200

WEEKDAY = "mon(?:day)?|tue(?:s|sday)?|wed(?:nesday)?|thu(?:rs?|rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?"
COUNTS = {"a": 1, "an": 1} | {
    w: n for n, w in enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
}
_NEAR = {"today": 0, "tonight": 0, "eod": 0, "tomorrow": 1, "yesterday": -1, "day after tomorrow": 2}
_TIME = deferred(
    r"(?<![\w:/.-])(?:(?P<word>(?:12 )?(?:noon|midday)|midnight)"
    r"|(?P<h>\d\d?)(?:[:.](?P<m>\d\d)(?::00)?)? ?(?P<half>[ap])\.?m\b\.?"
    r"|(?P<h24>\d\d?):(?P<m24>\d\d)(?::00)?|(?<=\bat )(?P<bare>\d\d?)(?:\.(?P<dotted>\d\d))?(?![./-]\d))(?![\w:])"
)
_PART_OF_DAY = deferred(r"\b(?:in the |this )?(morning|afternoon|evening|night|eod)\b")
# The hours at which each begins and ends, and the one that it stands for where a time is needed.
PARTS_OF_DAY = {"morning": (0, 12, 9), "afternoon": (12, 18, 14), "evening": (17, 24, 18), "night": (17, 24, 20)}
_RANGE = deferred(r"(?<![T:\d])\d\d?:\d\d ?[-\u2013] ?\d\d?:\d\d")
# Only those that stand for one place. CST, IST and BST each stand for several.
_SHORT_ZONES = {
    **dict.fromkeys(("et", "est", "edt"), "America/New_York"),
    **dict.fromkeys(("pt", "pst", "pdt"), "America/Los_Angeles"),
    **dict.fromkeys(("cet", "cest"), "Europe/Berlin"),
    "jst": "Asia/Tokyo",
}
_ZONE = deferred(
    rf" \(?([A-Za-z_]+(?:/[\w+-]+)+|(?:utc|gmt)(?:[+-]\d\d?(?::?\d\d)?)?|[+-]\d\d:?\d\d|{'|'.join(_SHORT_ZONES)})\)?$",
    re.IGNORECASE,
)
# A date with no year that is at most this far back is taken for the past, where the past may be meant.
RECENT_DAYS = 60


@dataclass(frozen=True)
class Clock:
    """The user's zone, their order of day and month, and the present."""

    zone: tzinfo
    order: str | None
    now: datetime
    # What "in 5 minutes" counts from, so that a preview still holds when it is answered.
    called_at: float = 0

    @classmethod
    async def of(cls, context: ToolContext) -> "Clock":
        settings = context.settings(DailySettings)
        zone = await asyncio.to_thread(lambda: ZoneInfo(settings.timezone) if settings.timezone else _system_zone())
        return cls(zone, settings.date_order, datetime.now(zone), context.called_at)

    @property
    def today(self) -> date:
        return self.now.date()

    def within(self, zone: str) -> "Clock":
        named = zone_named(zone) if zone.strip() else self.zone
        return replace(self, zone=named, now=self.now.astimezone(named))

    def instant(self, moment: Moment) -> datetime:
        """In UTC, where comparing and subtracting are right across a clock change. A day stands for its start."""
        return (moment if isinstance(moment, datetime) else datetime.combine(moment, time(), self.zone)).astimezone(UTC)

    def local(self, moment: Moment) -> Moment:
        return moment.astimezone(self.zone) if isinstance(moment, datetime) else moment

    def day_of(self, moment: Moment) -> date:
        return moment.astimezone(self.zone).date() if isinstance(moment, datetime) else moment

    def shown(self, moment: Moment) -> str:
        return format(self.local(moment), "%a %Y-%m-%d %H:%M" if isinstance(moment, datetime) else "%a %Y-%m-%d")

    def read(self, text: str, *, ahead: bool = True, day: date | None = None) -> Moment:
        """Raises ToolError. With no year it is the next such date, or a recent one; with no date, `day` or today."""
        plain = " ".join(text.split())
        if _RANGE.search(plain):
            raise ToolError(f"{one_line(text)!r} is a span of time. Give its start and its end apart.")
        try:
            if (named := _ZONE.search(plain)) and _TIME.search(re.sub(r"(?<=\d)T", " ", plain).lower()):
                return self.within(named[1]).read(plain[: named.start()], ahead=ahead, day=day)
            moment = self._iso(plain) or self._words(plain.lower(), ahead, day)
        except (ValueError, OverflowError):
            raise ToolError(f"There is no such date or time as {one_line(text)!r}.") from None
        if moment is None:
            raise ToolError(f"Cannot read {one_line(text)!r} as a date. Write it like 2027-02-13 or Friday 15:00.")
        if not FIRST_YEAR <= moment.year <= LAST_YEAR:
            raise ToolError(f"A date must lie between {FIRST_YEAR} and {LAST_YEAR}.")
        return moment

    def part_end(self, text: str, moment: Moment) -> datetime | None:
        """Where `text`, which was read as `moment`, ends if it is a part of a day such as "tomorrow morning"."""
        if not (hours := _hours_of_part(text.lower())):
            return None
        return datetime.combine(self.day_of(moment), time(), self.zone) + timedelta(hours=hours[1])

    def at(self, naive: datetime) -> datetime:
        first, second = (naive.replace(tzinfo=self.zone, fold=fold) for fold in (0, 1))
        if first.utcoffset() == second.utcoffset():
            return first
        if first.astimezone(UTC) > second.astimezone(UTC):
            raise ToolError(f"{naive:%Y-%m-%d %H:%M} does not exist in {self.zone}: the clocks go forward.")
        raise ToolError(f"That time comes twice in {self.zone}. Write {first.isoformat()} or {second.isoformat()}.")

    def _iso(self, text: str) -> Moment | None:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        if not re.fullmatch(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(:[\d.]+)?([Zz]|[+-][\d:]+)?", text):
            return None
        moment = datetime.fromisoformat(text.upper()).replace(microsecond=0)
        return moment.astimezone(self.zone) if moment.tzinfo else self.at(moment)

    def _words(self, text: str, ahead: bool, day: date | None) -> Moment | None:
        if text == "now":
            return self.now.replace(second=0, microsecond=0)
        text = text.replace("half an hour", "30 minutes")
        if soon := re.fullmatch(r"in (\d{1,4}|[a-z]+) (hour|min(?:ute)?)s?", text):
            seconds = _count(soon[1]) * (3600 if soon[2] == "hour" else 60)
            moment = datetime.fromtimestamp(int(self.called_at or self.now.timestamp()) + seconds, self.zone)
            return moment if seconds < 600 else moment.replace(second=0)
        part, found = _PART_OF_DAY.search(text.replace("tonight", "today night")), _TIME.search(text)
        rest = _PART_OF_DAY.sub(" ", f"{text[: found.start()]} {text[found.end() :]}" if found else text)
        rest = re.sub(
            r"(?<=\d)(?:st|nd|rd|th)\b(?=.)|\b(?:on|at|by|due|the|of)\b|,|(?<=[a-z])\.|\.$", " ", rest.rstrip()
        )
        words = " ".join(rest.split())
        on = self._day(words, ahead) if words else (day or self.today) if found or part else None
        if on and (hours := _hours_of_part(text)):
            return self._in_part(on, *hours, ahead=ahead)
        return self.at(datetime.combine(on, _time_of(found, part[1] if part else ""))) if on and found else on

    def _in_part(self, day: date, first: int, end: int, usual: int, *, ahead: bool) -> datetime:
        """A search starts where the part begins. A plan takes its usual hour, or the next if that has just passed."""
        hour = usual if ahead else first
        if ahead and day == self.today and usual <= self.now.hour < end:
            hour = self.now.hour + 1
        return datetime.combine(day, time(hour) if hour < 24 else time(23, 59), self.zone)

    def _day(self, text: str, ahead: bool) -> date | None:
        if relative := self._relative(text, ahead):
            return relative
        if alone := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", text):
            days = (self.today + timedelta(n) for n in range(63))
            return next((each for each in days if each.day == int(alone[1])), None)
        if month := re.fullmatch(rf"end ({MONTH})", text):
            return self._dated(None, month_number(month[1]), 28, ahead) + relativedelta(day=31)
        text = re.sub(r"^((?:this|next) week) (.+)", r"\2 \1", re.sub(r"(?<=\d)(?:st|nd|rd|th)$", "", text))
        if not (named := re.fullmatch(rf"({WEEKDAY}) (.+)", text)):
            return self._written(text, ahead)
        weekday = WEEKDAYS.index(named[1][:3])
        if named[2] in ("this week", "next week"):
            return self.today + timedelta(weekday - self.today.weekday() + 7 * (named[2] == "next week"))
        if (day := self._written(named[2], ahead)) and day.weekday() != weekday:
            raise ToolError(f"{day} is a {day:%A}, not a {named[1].title()}. Which is meant?")
        return day

    def _relative(self, text: str, ahead: bool) -> date | None:
        today = self.today
        if text in _NEAR:
            return today + timedelta(_NEAR[text])
        if found := re.fullmatch(rf"(?:(this|coming|next|last) )?({WEEKDAY})", text):
            days = (WEEKDAYS.index(found[2][:3]) - today.weekday()) % 7
            includes_today = found[1] == "this" or (not found[1] and not ahead)
            return today + timedelta(days - 7 if found[1] == "last" else days if includes_today else days or 7)
        found = re.fullmatch(r"(in )?(\d{1,4}|[a-z]+) (day|week|month|year)s?( ago| from now| from today)?", text)
        if found and bool(found[1]) != bool(found[4]):
            count = _count(found[2]) * (-1 if found[4] == " ago" else 1)
            return today + relativedelta(**{f"{found[3]}s": count})  # type: ignore[arg-type]
        monday, first = today - timedelta(today.weekday()), today.replace(day=1)
        return {
            "this week": monday if not ahead else max(monday + timedelta(4), today),
            "next week": monday + timedelta(7),
            "last week": monday - timedelta(7),
            "this weekend": max(monday + timedelta(5), today),
            "this month": first if not ahead else first + relativedelta(day=31),
            "next month": first + relativedelta(months=1),
            "end day": today,
            "end week": max(monday + timedelta(4), today),
            "end next week": monday + timedelta(11),
            "end month": first + relativedelta(months=1, days=-1),
            "end next month": first + relativedelta(months=2, days=-1),
            "end year": today.replace(month=12, day=31),
        }.get(text.replace("end this ", "end "))

    def _written(self, text: str, ahead: bool) -> date | None:
        if found := re.fullmatch(r"(\d{4})([/.-])(\d\d?)\2(\d\d?)", text):
            return date(int(found[1]), int(found[3]), int(found[4]))
        for form in (rf"(?P<d>\d\d?)\.?[ -]?(?P<m>{MONTH})", rf"(?P<m>{MONTH}) ?(?P<d>\d\d?)"):
            if found := re.fullmatch(rf"{form}(?:[ -](?P<y>\d{{4}}))?", text):
                return self._dated(found["y"], month_number(found["m"]), int(found["d"]), ahead)
        if not (found := re.fullmatch(r"(\d\d?)([/.-])(\d\d?)(?:\2(\d{4}|\d\d))?", text)):
            return None
        readings = {}
        for order, month, day in (("dmy", found[3], found[1]), ("mdy", found[1], found[3])):
            with suppress(ValueError):
                readings[order] = self._dated(found[4], int(month), int(day), ahead)
        if len(set(readings.values())) > 1 and not self.order:
            both = " or ".join(f"{day.day} {day:%B %Y} ({day})" for day in readings.values())
            raise ToolError(
                f"{text} could be {both}. Ask the user which; the setting `date_order` settles it for good."
            )
        if not readings:
            raise ValueError(text)
        return readings.get(self.order or "") or next(iter(readings.values()))

    def _dated(self, year: str | None, month: int, day: int, ahead: bool) -> date:
        if year:
            return date(int(year) + 2000 * (len(year) == 2), month, day)
        candidates = []
        for each in range(self.today.year - 1, self.today.year + 9):
            with suppress(ValueError):
                candidates.append(date(each, month, day))
        return min(each for each in candidates if each >= self.today - timedelta(0 if ahead else RECENT_DAYS))


def zone_named(name: str) -> tzinfo:
    """An IANA name in any letter case, one of Outlook's, or an offset. Raises ToolError."""
    plain, keys = name.strip().lower(), _zone_keys()
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?", plain):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    # As Outlook shows them: "(UTC-05:00) Eastern Time (US & Canada)" or "(UTC+01:00) Amsterdam, Berlin".
    shown = re.fullmatch(r"\((?:utc|gmt)[^)]*\) ?([^,(]+).*", plain)
    place = shown[1].strip() if shown else "/"
    city = (key for lower, key in keys.items() if lower.endswith(f"/{place.replace(' ', '_')}"))
    key = (
        _SHORT_ZONES.get(plain)
        or keys.get(plain)
        or keys.get(place.replace(" time", " standard time"))
        or next(city, "")
    )
    if not key:
        raise ToolError(f"There is no zone {one_line(name)!r}. Name one such as Europe/Berlin.")
    return ZoneInfo(key)


@cache
def _zone_keys() -> dict[str, str]:
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    outlooks = {name.lower(): key for name, key in WINDOWS_TO_OLSON.items()}
    return outlooks | {key.lower(): key for key in available_timezones()}


def _system_zone() -> tzinfo:
    import tzlocal

    try:
        return ZoneInfo(tzlocal.get_localzone_name() or "")
    except (LookupError, ValueError, OSError):
        return datetime.now().astimezone().tzinfo or UTC


def closing_times(text: str) -> set[str]:
    """What the time at the very end of `text` could be, as HH:MM. One with more words after it may be in any zone."""
    found = next((each for each in _TIME.finditer(text.lower()) if each.end() >= len(text.rstrip(" .)"))), None)
    if not found or found["bare"]:
        return set()
    with suppress(ValueError):
        return {f"{_time_of(found, part):%H:%M}" for part in ("morning", "evening")}
    return set()


def _hours_of_part(text: str) -> tuple[int, int, int] | None:
    """If it names a part of the day, and no time in it."""
    part = _PART_OF_DAY.search(text.replace("tonight", "today night"))
    return PARTS_OF_DAY.get(part[1]) if part and not _TIME.search(text) else None


def _count(word: str) -> int:
    return COUNTS.get(word) or int(word)


def _time_of(found: re.Match[str], part_of_day: str) -> time:
    if found["word"]:  # By midnight on Friday, people mean its end.
        return time(23, 59) if found["word"] == "midnight" else time(12)
    written = found["h"] or found["h24"] or found["bare"]
    hour, minute = int(written), int(found["m"] or found["m24"] or found["dotted"] or 0)
    half = found["half"] or ("" if not part_of_day or not 1 <= hour <= 11 else "a" if part_of_day == "morning" else "p")
    if half and not 1 <= hour <= 12:
        raise ValueError(found[0])
    if not half and len(written) == 1 and 1 <= hour <= 6:
        raise ToolError(f"{found[0]} could be {hour:02}:{minute:02} or {hour + 12}:{minute:02}. Write one of those.")
    return time(hour % 12 + 12 * (half == "p") if half else hour, minute)
