"""Reading iCalendar text into occurrences. One bad event fails alone. It blocks."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import icalendar
import recurring_ical_events

from ..common.errors import ToolError
from ..common.text import one_line
from ..daily.dates import Clock, Moment, zone_named
from ..daily.repeats import RepeatRule
from .model import CalendarEvent, FoundEvents, Guest, slot_of, wall
from .parsing import Component, check_series, listed, parse

MAX_OCCURRENCES = 20_000
MAX_FAULTS = 5
MAX_SECONDS = 30
LARGE_BYTES = 100_000

_TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")

# A feed is read several times in one call, and a large one takes seconds.
_parse_once = lru_cache(4)(parse)


@dataclass(frozen=True)
class Reader:
    calendar: str
    address: str
    clock: Clock

    def between(self, data: bytes, start: datetime, end: datetime, key: str = "") -> FoundEvents:
        """The key is the event's UID, unless all of `data` has one key."""
        calendars, faults, doubt = _parse_once(data) if len(data) > LARGE_BYTES else parse(data)
        found, deadline = FoundEvents([], list(faults)), time.monotonic() + MAX_SECONDS
        for whole in calendars:
            found.events += (each for each in self._busy_times(whole) if self._overlaps(each, start, end))
            for uid, parts in _series_in(whole).items():
                # A daily series always fits. More frequent ones leave room for the rest of the calendar.
                most = max(MAX_OCCURRENCES // 2 - len(found.events), (end - start).days + 400)
                try:
                    doubts = self._settle_zones(parts)
                    events = list(self._occurrences(whole, parts, start, end, key or uid, most))
                    found.events += events
                    found.faults += doubts if events else []
                except Exception as error:
                    found.faults.append(f"the event {_named(parts[0])} cannot be read ({one_line(str(error))})")
                if time.monotonic() > deadline:
                    raise ToolError(f"its repeats take more than {MAX_SECONDS} s to work out")
                if len(found.events) > MAX_OCCURRENCES:
                    raise ToolError(f"it has more than {MAX_OCCURRENCES:,} events in that time")
        found.faults += [f"{key or 'the file'} {doubt}"] if doubt and found.events else []
        more = [f"and {len(found.faults) - MAX_FAULTS} more"] if found.faults[MAX_FAULTS:] else []
        return FoundEvents(found.events, [*found.faults[:MAX_FAULTS], *more])

    def find(self, data: bytes, key: str, slot: str, *, by_uid: bool = False) -> CalendarEvent | None:
        for whole in parse(data).calendars:
            for uid, parts in _series_in(whole).items():
                if by_uid and uid != key:
                    continue
                self._settle_zones(parts)
                # An occurrence is at its slot, or at wherever some part of the series says.
                near = [*([datetime.fromisoformat(slot)] if slot else []), *(part["DTSTART"].dt for part in parts)]
                for around in map(self.clock.instant, map(self._zoned, near)):
                    found = self._occurrences(whole, parts, around - timedelta(2), around + timedelta(2), key)
                    if event := next((each for each in found if each.slot == slot), None):
                        return event
        return None

    def _occurrences(
        self,
        whole: Component,
        parts: list[Component],
        start: datetime,
        end: datetime,
        key: str,
        most: int = MAX_OCCURRENCES,
    ) -> Iterator[CalendarEvent]:
        for part in parts:
            if broken := next((f"{name}: {why}" for name, why in part.errors if name in _TIMES), ""):
                raise ValueError(broken)
            if len(listed(part, "DTSTART")) != 1:
                raise ValueError("it has several starts" if "DTSTART" in part else "it has no start")
        alone = icalendar.Calendar({name: whole[name] for name in ("X-WR-TIMEZONE",) if name in whole})
        alone.subcomponents = parts
        if len(parts) == 1 and "RDATE" in parts[0]:  # Lotus Notes marks a whole series as one of its dates.
            parts[0].pop("RECURRENCE-ID", None)
        repeats = any(name in each for each in parts for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
        if not repeats and all(self._is_far(each, start, end) for each in parts):
            return
        span = (start - timedelta(2), end + timedelta(2))
        _check_repeats(parts, *span, most)
        for each in recurring_ical_events.of(alone).between(*span):
            event = self._event(each, key, slot_of(each["RECURRENCE-ID"].dt) if repeats else "")
            if str(each.get("STATUS", "")).upper() != "CANCELLED" and self._overlaps(event, start, end):
                yield event

    def _is_far(self, part: Component, start: datetime, end: datetime) -> bool:
        """Quicker than expanding it."""
        times = [self.clock.instant(self._zoned(part[name].dt)) for name in ("DTSTART", "DTEND") if name in part]
        return min(times) > end + timedelta(2) or ("DURATION" not in part and max(times) < start - timedelta(2))

    def _event(self, part: Component, key: str, slot: str) -> CalendarEvent:
        start, end = self._zoned(part["DTSTART"].dt), self._zoned(part["DTEND"].dt)
        guests = tuple(
            Guest(address_of(each), str(each.params.get("PARTSTAT", "needs-action")).lower())
            for each in listed(part, "ATTENDEE")
        )
        declined = Guest(self.address.lower(), "declined") in guests
        is_free = "TRANSPARENT" in text_of(part, "TRANSP").upper()
        return CalendarEvent(
            self.calendar,
            key,
            slot,
            text_of(part, "SUMMARY") or "(no title)",
            start,
            end if isinstance(start, datetime) else max(end, start + timedelta(1)),
            text_of(part, "LOCATION"),
            text_of(part, "DESCRIPTION"),
            guests,
            address_of(text_of(part, "ORGANIZER")),
            not (declined or is_free or text_of(part, "X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"),
            text_of(part, "UID"),
            () if declined else tuple(self._alarms(part, start, end)),
        )

    def _alarms(self, part: Component, start: Moment, end: Moment) -> Iterator[datetime]:
        """Not those that a server mails, that are switched off or dismissed, or that cannot be read."""
        for alarm in part.walk("VALARM"):
            with suppress(AttributeError, LookupError, OverflowError, TypeError, ValueError):
                trigger = alarm["TRIGGER"]
                if isinstance(when := trigger.dt, timedelta):
                    base = end if str(trigger.params.get("RELATED", "")).upper() == "END" else start
                    days = timedelta(int(when / timedelta(1)))  # Days go by the wall clock, and hours by real time.
                    when = self.clock.instant(base + days) + (when - days)
                when = self.clock.instant(self._zoned(when))
                dismissed = "ACKNOWLEDGED" in alarm and self.clock.instant(alarm["ACKNOWLEDGED"].dt) >= when
                if not dismissed and text_of(alarm, "ACTION").upper() not in ("NONE", "EMAIL"):
                    yield when

    def _busy_times(self, whole: Component) -> Iterator[CalendarEvent]:
        for period in (each for part in whole.walk("VFREEBUSY") for each in listed(part, "FREEBUSY")):
            if isinstance(period, icalendar.vPeriod) and str(period.params.get("FBTYPE", "")).upper() != "FREE":
                yield CalendarEvent(self.calendar, "", "", "Busy", self._zoned(period.start), self._zoned(period.end))

    def _settle_zones(self, parts: list[Component]) -> list[str]:
        """Look up the zones that the library could not, such as one in the wrong letter case."""
        unknown = set()
        for value in (each for part in parts for name in _TIMES for each in listed(part, name)):
            name = str(getattr(value, "params", {}).get("TZID", ""))
            for item in getattr(value, "dts", [value]) if name else ():
                if isinstance(moment := getattr(item, "dt", None), datetime) and not moment.tzinfo:
                    try:
                        item.dt = moment.replace(tzinfo=zone_named(name))
                    except ToolError:
                        unknown.add(one_line(name, 60))
        return [f"the zone {name!r} of {_named(parts[0])} is unknown, so the user's own is assumed" for name in unknown]

    def _zoned(self, moment: Moment) -> Moment:
        """A time with no zone is that time wherever one is."""
        return moment.replace(tzinfo=self.clock.zone) if isinstance(moment, datetime) and not moment.tzinfo else moment

    def _overlaps(self, event: CalendarEvent, start: datetime, end: datetime) -> bool:
        begins, ends = self.clock.instant(event.start), self.clock.instant(event.end)
        return begins < end and (ends > start or begins >= start)


def _check_repeats(parts: list[Component], start: datetime, end: datetime, most: int) -> None:
    if not (repeating := [each for each in parts if "RRULE" in each or "RDATE" in each]):
        return
    # An occurrence that is long, or was moved with all that follow it, reaches in from outside.
    reach = max(map(_reach, parts))
    span = (max(wall(start), datetime.min + reach) - reach, min(wall(end), datetime.max - reach) + reach)
    for part in repeating:
        rules = [RepeatRule.of(each.to_ical().decode()) for each in listed(part, "RRULE")]
        given = (item.dt for each in listed(part, "RDATE") for item in each.dts)
        dates = [wall(each[0] if isinstance(each, tuple) else each) for each in given]
        check_series(rules, dates, wall(part["DTSTART"].dt), span, most)


def _reach(part: Component) -> timedelta:
    is_range = "RECURRENCE-ID" in part and "RANGE" in part["RECURRENCE-ID"].params
    times = [wall(part[name].dt) for name in ("DTSTART", "DTEND", *["RECURRENCE-ID"] * is_range) if name in part]
    return max(times) - min(times) + (abs(part["DURATION"].dt) if "DURATION" in part else timedelta())


def text_of(part: Component, name: str) -> str:
    return str(next(iter(listed(part, name)), ""))


def address_of(value: object) -> str:
    return re.sub(r"(?i)^mailto:", "", str(value).strip()).lower()


def _series_in(whole: Component) -> dict[str, list[Component]]:
    series: dict[str, list[Component]] = {}
    for number, part in enumerate(whole.walk("VEVENT")):
        uid = text_of(part, "UID")
        # Some exports give every event the same UID. A later version of one event has a higher SEQUENCE.
        twins = (each for each in series.get(uid, ()) if each.get("SEQUENCE") == part.get("SEQUENCE"))
        is_other = "RECURRENCE-ID" not in part and any(
            "RECURRENCE-ID" not in each and each.get("DTSTART") != part.get("DTSTART") for each in twins
        )
        series.setdefault(f"{uid}#{number}" if is_other or not uid else uid, []).append(part)
    return series


def _named(part: Component) -> str:
    return repr(one_line(text_of(part, "SUMMARY") or text_of(part, "UID") or "(no title)", 60))
