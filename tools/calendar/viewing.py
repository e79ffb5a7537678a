from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from ..code.textfile import plain
from ..common.errors import ToolError
from ..common.text import clip
from ..contract import ToolContext, ToolResult
from ..daily.dates import Moment, When
from ..daily.handles import Handle
from ..daily.people import bare_addresses
from ..daily.settings import DailySettings
from ..definition import private_read
from .agenda import CONNECT, Agenda, source_of
from .gaps import Period, busy_periods, clashes, free_periods, working_periods
from .model import CalendarEvent, FoundEvents

MAX_LINES = 200

Name = Annotated[str, Field(max_length=200)]
Until = Annotated[str, Field(max_length=200, description="Exclusive")]
People = Annotated[tuple[Name, ...], Field(max_length=50, description="Other people's mail addresses")]


async def _listing(agenda: Agenda, found: FoundEvents, if_none: str) -> ToolResult:
    data = await agenda.described(found.events)
    lines = [f"{each['id']} {event.line(agenda.clock)}" for each, event in zip(data, found.events, strict=True)]
    shown = lines[: min(MAX_LINES, agenda.context.output_limit // 120)]
    return ToolResult(
        "\n".join([*(shown or ([] if found.has_gap else [if_none])), *found.faults]),
        ok=bool(lines) or not found.has_gap,
        data=data,
        source=source_of(found.events, found.faults),
        note=f"The first {len(shown)} of {len(lines):,}. Ask for a shorter time." if lines[len(shown) :] else "",
    )


@private_read(namespace="calendar")
async def calendar_list_calendars(context: ToolContext) -> ToolResult:
    """List the user's calendars."""
    agenda = await Agenda.open(context)
    lines = [calendar.name + " (read-only)" * (not calendar.writable) for calendar in agenda.calendars]
    return ToolResult(
        "\n".join([*lines, *agenda.faults, *([] if agenda.accounts else [CONNECT])]),
        data=[{"name": calendar.name, "writable": calendar.writable} for calendar in agenda.calendars],
        source="a calendar" if agenda.accounts else "",
    )


@private_read(namespace="calendar")
async def calendar_list_events(
    context: ToolContext, start: When = "today", end: Until = "", calendar: Name = ""
) -> ToolResult:
    """List the events and meetings in the calendar (agenda) on a day, or from `start` to `end`."""
    agenda = await Agenda.open(context)
    first, last = agenda.span(start, end, 1)
    none = f"There are no events from {agenda.clock.shown(first)} up to {agenda.clock.shown(last)}."
    alone = f" {CONNECT}" if len(agenda.calendars) == 1 else ""
    return await _listing(agenda, await agenda.between(first, last, calendar), none + alone)


@private_read(namespace="calendar")
async def calendar_search(
    context: ToolContext, query: Annotated[str, Field(max_length=500, pattern=r"\S")], start: When = "", end: Until = ""
) -> ToolResult:
    """Search events by words in their title, place, description or guests; by default in the year ahead."""
    agenda = await Agenda.open(context)
    found = await agenda.between(*agenda.span(start, end, 366))

    def matches(event: CalendarEvent) -> bool:
        text = " ".join([event.title, event.location, event.description, *(guest.address for guest in event.guests)])
        return all(word in text.casefold() for word in query.casefold().split())

    found.events = list(filter(matches, found.events))
    return await _listing(agenda, found, "No event matches.")


@private_read(namespace="calendar")
async def calendar_get_event(context: ToolContext, event_id: Handle) -> ToolResult:
    """Show one event in full, with its description, and its guests and their answers."""
    agenda = await Agenda.open(context)
    _, event = await agenda.event(event_id)
    lines = [
        event.line(agenda.clock),
        event.organiser and f"Organiser: {event.organiser}",
        *(f"Guest: {guest.address} ({guest.response})" for guest in event.guests),
        clip(plain(event.description), context.output_limit // 2),
    ]
    return ToolResult(
        "\n".join(filter(None, lines)), data=(await agenda.described([event]))[0], source=source_of([event])
    )


@private_read(namespace="calendar")
async def calendar_conflicts(context: ToolContext, start: When = "today", end: Until = "") -> ToolResult:
    """Find conflicts (events that overlap or clash); by default in the next seven days."""
    agenda = await Agenda.open(context)
    found = await agenda.between(*agenda.span(start, end, 7))
    events = [event for pair in clashes(found.events, agenda.clock) for event in pair]
    data = await agenda.described(events)
    named = [f"{each['id']} {event.line(agenda.clock)}" for each, event in zip(data, events, strict=True)]
    lines = [f"{one} overlaps {other}" for one, other in zip(named[::2], named[1::2], strict=True)]
    return ToolResult(
        "\n".join([*(lines[:MAX_LINES] or ["No events overlap."]), *found.faults]),
        data=list(zip(data[::2], data[1::2], strict=True)),
        source=source_of(events, found.faults),
    )


@private_read(namespace="calendar")
async def calendar_free_busy(
    context: ToolContext, start: When = "today", end: Until = "", people: People = ()
) -> ToolResult:
    """Show when the user is busy and when free, alone or with other people."""
    agenda = await Agenda.open(context)
    (first, last), clock = agenda.span(start, end, 1), agenda.clock
    busy, faults, has_gap = await _busy(agenda, first, last, people)
    whole = Period(clock.instant(first), clock.instant(last))
    free = [] if has_gap else free_periods([whole], busy, whole.start - timedelta(1))
    busy = [Period(max(each.start, whole.start), min(each.end, whole.end)) for each in busy]
    periods = sorted([*((each, "busy") for each in busy), *((each, "free") for each in free)])
    return ToolResult(
        "\n".join([*(f"{period.line(clock)} {state}" for period, state in periods[:MAX_LINES]), *faults]),
        ok=not has_gap,
        data={"busy": [each.local(clock) for each in busy], "free": [each.local(clock) for each in free]},
        source=source_of((), faults),
        note="So the rest of the time is unknown, not free." if has_gap else "",
    )


@private_read(namespace="calendar")
async def calendar_find_slots(
    context: ToolContext,
    minutes: Annotated[int, Field(ge=1, le=1440)] = 30,
    start: When = "today",
    end: Until = "",
    people: People = (),
) -> ToolResult:
    """Find free slots for a meeting within working hours; by default in the next seven days."""
    agenda = await Agenda.open(context)
    (first, last), clock = agenda.span(start, end, 7 if start in ("", "today") else 1), agenda.clock
    busy, faults, has_gap = await _busy(agenda, first, last, people)
    hours = working_periods(
        context.settings(DailySettings).calendar, clock, clock.day_of(first), clock.day_of(last) + timedelta(1)
    )
    within = (Period(max(period.start, clock.instant(first)), min(period.end, clock.instant(last))) for period in hours)
    slots = [
        each for each in free_periods(within, busy, clock.now) if each.end - each.start >= timedelta(minutes=minutes)
    ]
    lines = [f"{each.line(clock)} is free" for each in slots[:MAX_LINES]] or [
        f"No {minutes} minutes are free in working hours."
    ]
    return ToolResult(
        "\n".join([*lines, *faults]),
        ok=not has_gap,
        data=[slot.local(clock) for slot in slots],
        source=source_of((), faults),
        note="So these slots may not really be free." if faults else "",
    )


async def _busy(
    agenda: Agenda, start: Moment, end: Moment, people: Sequence[str]
) -> tuple[list[Period], list[str], bool]:
    addresses = bare_addresses(people)
    found = await agenda.between(start, end)
    try:
        others, faults = await agenda.others_busy(addresses, start, end)
    except ToolError as error:
        others, faults = [], [str(error)]
    return busy_periods(found.events, agenda.clock, others), [*found.faults, *faults], found.has_gap or bool(faults)
