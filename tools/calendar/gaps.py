"""Busy time, free time and clashes."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from ..daily.dates import Clock
from ..daily.settings import WEEKDAYS, CalendarSettings, hours_of
from .model import CalendarEvent

STEP_SECONDS = 15 * 60
MAX_CLASHES = 500


class Period(NamedTuple):
    """In UTC."""

    start: datetime
    end: datetime

    def hours(self, clock: Clock) -> str:
        return f"{clock.local(self.start):%H:%M}-{clock.local(self.end):%H:%M}"

    def line(self, clock: Clock) -> str:
        same_day = clock.day_of(self.start) == clock.day_of(self.end)
        return f"{clock.shown(self.start)}-{f'{clock.local(self.end):%H:%M}' if same_day else clock.shown(self.end)}"

    def local(self, clock: Clock) -> dict[str, object]:
        return {"start": clock.local(self.start).isoformat(), "end": clock.local(self.end).isoformat()}


def period_of(event: CalendarEvent, clock: Clock) -> Period:
    return Period(clock.instant(event.start), clock.instant(event.end))


def busy_periods(events: Iterable[CalendarEvent], clock: Clock, others: Iterable[Period] = ()) -> list[Period]:
    merged: list[Period] = []
    for period in sorted([*(period_of(event, clock) for event in events if event.busy), *others]):
        if merged and period.start <= merged[-1].end:
            merged[-1] = Period(merged[-1].start, max(merged[-1].end, period.end))
        elif period.start < period.end:
            merged.append(period)
    return merged


def working_periods(
    settings: CalendarSettings, clock: Clock, first: date, end: date, *, every_day: bool = False
) -> list[Period]:
    days = (first + timedelta(n) for n in range((end - first).days))
    return [
        Period(*(clock.instant(datetime.combine(day, hour, clock.zone)) for hour in hours_of(settings.working_hours)))
        for day in days
        if every_day or WEEKDAYS[day.weekday()] in settings.working_days
    ]


def free_periods(within: Iterable[Period], busy: Sequence[Period], not_before: datetime) -> list[Period]:
    """`busy` is in order. The present is rounded up to a quarter of an hour."""
    earliest, free = not_before + timedelta(seconds=-not_before.timestamp() % STEP_SECONDS), []
    for start, end in within:
        start = max(start, earliest.astimezone(start.tzinfo))
        for taken in (period for period in busy if period.start < end):
            free += [Period(start, taken.start)] if start < taken.start else []
            start = max(start, taken.end)
        free += [Period(start, end)] if start < end else []
    return free


def clashes(events: Iterable[CalendarEvent], clock: Clock) -> list[tuple[CalendarEvent, CalendarEvent]]:
    """Between timed events. One meeting that is in two calendars does not clash with itself."""
    timed = sorted(
        (each for each in events if each.busy and isinstance(each.start, datetime)), key=lambda e: period_of(e, clock)
    )
    found: list[tuple[CalendarEvent, CalendarEvent]] = []
    running: list[CalendarEvent] = []
    for event in timed:
        own = period_of(event, clock)
        running = [each for each in running if period_of(each, clock).end > own.start]
        found += [(each, event) for each in running if not _is_copy(each, event) and own.start < own.end]
        if len(found) > MAX_CLASHES:
            break
        running.append(event)
    return found


def _is_copy(one: CalendarEvent, other: CalendarEvent) -> bool:
    return bool(one.uid) and one.calendar != other.calendar and (one.uid, one.start) == (other.uid, other.start)
