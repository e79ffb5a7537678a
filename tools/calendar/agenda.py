"""All of the user's calendars at once. One that is down is named, and the others still answer."""

import asyncio
import re
from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..accounts.account_store import Account, AccountStore
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext
from ..daily import cause_of
from ..daily.dates import Clock, Moment
from ..daily.handles import handles_for, place_of
from ..daily.settings import DailySettings
from .gaps import Period, period_of
from .model import LOCAL, Calendar, CalendarEvent, FoundEvents

MAX_DAYS = 3700
CONNECT = (
    "`aries auth google` or `aries auth caldav` connects a calendar, and `ics` under [calendar] adds a read-only one."
)


@dataclass(frozen=True)
class Agenda:
    """The calendars that answered when it was opened, and what is wrong with the others."""

    context: ToolContext
    clock: Clock
    # Those of accounts first, so that the default is the one that the user's other devices see.
    calendars: Sequence[Calendar]
    accounts: Sequence[Account]
    faults: Sequence[str]

    @classmethod
    async def open(cls, context: ToolContext) -> "Agenda":
        await asyncio.to_thread(_import_sources)
        from . import sources

        clock = await Clock.of(context)
        accounts, faults = await asyncio.to_thread(AccountStore(context.data_folder).read)
        accounts = list(filter(sources.has_calendar, accounts))
        calendars: list[Calendar] = []
        outcomes = await asyncio.gather(
            *(sources.of_account(context, each, clock) for each in accounts), return_exceptions=True
        )
        for account, outcome in zip(accounts, outcomes, strict=True):
            if isinstance(outcome, BaseException):
                faults.append(f"The calendars of {account.name} are not available: {cause_of(outcome)}")
            else:
                calendars += outcome
        calendars += await asyncio.to_thread(sources.without_account, context, clock)
        seen: Counter[str] = Counter()
        for calendar in calendars:
            seen[name := calendar.name] += 1
            calendar.name = f"{name}-{seen[name]}" if seen[name] > 1 else name
        return cls(context, clock, calendars, accounts, faults)

    def named(self, name: str) -> Calendar:
        wanted = name.strip().casefold()
        for fits in (str.__eq__, lambda own, part: part in own.split("/")):
            if len(found := [calendar for calendar in self.calendars if fits(calendar.name.casefold(), wanted)]) == 1:
                return found[0]
        names = ", ".join(calendar.name for calendar in self.calendars)
        raise ToolError(
            " ".join([f"There is no single calendar {one_line(name)!r}. There are: {names}.", *self.faults])
        )

    @property
    def default(self) -> Calendar:
        if chosen := self.context.settings(DailySettings).calendar.default:
            return self.named(chosen)
        if self.faults:  # Or the event would quietly land somewhere else than usual.
            raise ToolError(" ".join([*self.faults, "Name a `calendar` to use another."]))
        return next(calendar for calendar in self.calendars if calendar.writable)

    def span(self, start: str, end: str, days: int) -> tuple[Moment, Moment]:
        """The end is exclusive, but a day on which both fall is meant whole. With no end, it lasts `days`."""
        first = self.clock.read(start, ahead=False) if start.strip() else self.clock.today
        day = self.clock.day_of(first)
        if end.strip():
            last = self.clock.read(end, ahead=False, day=day)
            last = self.clock.read(end, day=day) if self.clock.day_of(last) < day else last
            last = self.clock.part_end(end, last) or last
        elif until := self.clock.part_end(start, first):
            last = until
        else:
            period = re.fullmatch(r"(?:this|next|last) (weekend|week|month)", start.strip().lower())
            lengths = {"weekend": 7 - day.weekday(), "week": 7, "month": monthrange(day.year, day.month)[1]}
            last = day + timedelta(lengths[period[1]] if period else days)
        last = day + timedelta(1) if last == day else last
        if not timedelta() < self.clock.instant(last) - self.clock.instant(first) <= timedelta(MAX_DAYS):
            raise ToolError(f"The end must come after the start, and at most {MAX_DAYS:,} days after it.")
        return first, last

    async def between(self, start: Moment, end: Moment, only: str = "") -> FoundEvents:
        """In time order, with a day's all-day events first."""
        calendars = [self.named(only)] if only.strip() else self.calendars
        asking = (each.between(self.clock.instant(start), self.clock.instant(end)) for each in calendars)
        found = FoundEvents([], [] if only.strip() else list(self.faults), bool(self.faults) and not only.strip())
        for calendar, outcome in zip(calendars, await asyncio.gather(*asking, return_exceptions=True), strict=True):
            if isinstance(outcome, BaseException):
                found.has_gap = True
                found.faults.append(f"The calendar {calendar.name} is not available: {cause_of(outcome)}")
            else:
                found.events += outcome.events
                found.faults += [f"In {calendar.name}, {fault}." for fault in outcome.faults]
        found.events.sort(key=lambda each: (period_of(each, self.clock).start, isinstance(each.start, datetime)))
        return found

    async def others_busy(self, people: Sequence[str], start: Moment, end: Moment) -> tuple[list[Period], list[str]]:
        """Their busy times, and a fault for each person whose time is unknown."""
        known: dict[str, list[Period]] = {}
        for account in (each for each in self.accounts if each.kind == "google"):
            from . import google

            if unknown := [person for person in people if person not in known]:
                api = google.api_of(self.context, account)
                known |= await google.busy_times(api, unknown, self.clock.instant(start), self.clock.instant(end))
        faults = [f"The calendar of {each} cannot be seen (that takes Google)." for each in people if each not in known]
        return [period for periods in known.values() for period in periods], faults

    async def event(self, handle: str) -> tuple[Calendar, CalendarEvent]:
        name, key, slot = await place_of(self.context, "e", handle)
        calendar = self.named(name)
        return calendar, await calendar.get(key, slot)

    async def described(self, events: Sequence[CalendarEvent]) -> list[dict[str, object]]:
        handles = await handles_for(self.context, "e", [each.place for each in events])
        local = self.clock.local
        return [
            {
                "id": handle,
                "title": event.title,
                "start": local(event.start).isoformat(),
                "end": local(event.end).isoformat(),
                "calendar": event.calendar,
                "location": event.location,
                "description": event.description,
                "attendees": event.guests,
                "organizer": event.organiser,
                "repeats": bool(event.slot),
                "busy": event.busy,
            }
            for handle, event in zip(handles, events, strict=True)
        ]


def source_of(events: Sequence[CalendarEvent], faults: Sequence[str] = ()) -> str:
    """Anybody can put an event into a calendar, by inviting its owner."""
    return "a calendar" if faults or any(event.calendar != LOCAL for event in events) else ""


def _import_sources() -> None:
    from . import sources  # noqa: F401
