import asyncio
import re
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import Field

from ..common.errors import ToolError
from ..contract import Proposal, ToolContext
from ..daily.dates import WEEKDAY, Clock, Moment, When
from ..daily.handles import Handle
from ..daily.people import bare_addresses
from ..daily.repeats import Repeat, RepeatRule
from ..definition import proposing_tool
from ..tasks.editing import Notes, Project, Title
from .agenda import Agenda
from .model import CalendarEvent, Changes, Scope, later, length_of
from .proposals import EventRequest, propose
from .viewing import Name, Until

USUAL_MINUTES = 60

Which = Annotated[Scope | None, Field(description="For an event that repeats: this one, this and following, or all")]
Guests = Annotated[tuple[Name, ...], Field(max_length=200, description="Mail addresses")]
Minutes = Annotated[int, Field(ge=0, le=100_000, description="Its length")]
Zone = Annotated[str, Field(max_length=100, description="Only if not the user's own")]


def _times(clock: Clock, start: str, end: str, minutes: int, old: CalendarEvent | None = None) -> tuple[Moment, Moment]:
    """What is not given stays as `old` has it: its day, its time of day, and its length."""
    first = clock.read(start, day=clock.day_of(old.start) if old else None) if start.strip() or not old else old.start
    if old and isinstance(before := clock.local(old.start), datetime) and not isinstance(first, datetime):
        first = clock.at(datetime.combine(first, before.time()))
    timed = isinstance(first, datetime)
    if end.strip():
        last = _end_after(first, end, clock)
    elif minutes:
        last = later(first, timedelta(minutes=minutes))
    elif old and isinstance(old.start, datetime) == timed:
        last = later(first, length_of(old.start, old.end))
    else:
        last = later(first, timedelta(minutes=USUAL_MINUTES) if timed else timedelta(1))
    if isinstance(last, datetime) != timed or (minutes and not timed and minutes % 1440):
        raise ToolError("Give both the start and the end a time of day, or neither for an all-day event.")
    if clock.instant(last) <= clock.instant(first):
        raise ToolError(f"The end, {clock.shown(last)}, must come after the start, {clock.shown(first)}.")
    return first, last


def _end_after(first: Moment, end: str, clock: Clock) -> Moment:
    """In the start's zone. A bare time or weekday is the next one after the start."""
    if not isinstance(first, datetime):
        last = clock.read(end)
        last = (
            replace(clock, now=clock.at(datetime.combine(first, time(12)))).read(end)
            if clock.day_of(last) < first
            else last
        )
        return first + timedelta(1) if last == first else last
    own = replace(clock, zone=first.tzinfo or clock.zone)
    readings = [own.read(end, day=first.date() + timedelta(days)) for days in (0, 1)]
    readings += (
        [replace(own, now=first - timedelta(1)).read(end)] if re.search(rf"\b(?:{WEEKDAY})\b", end.lower()) else []
    )
    return next((each for each in readings if clock.instant(each) > first), readings[0])


def _repeating(repeat: str, start: Moment, end: Moment, clock: Clock) -> tuple[RepeatRule | None, Moment, Moment]:
    """A series begins on its rule's first date."""
    if repeat.strip().lower() in ("", "none", "never"):
        return None, start, end
    rule = RepeatRule.read(repeat, start, clock)
    return rule, (first := next(rule.starts(start))), later(first, length_of(start, end))


@proposing_tool(namespace="calendar")
async def calendar_create_event(
    context: ToolContext,
    title: Title,
    start: When,
    end: Until = "",
    minutes: Minutes = 0,
    location: Project = "",
    description: Notes = "",
    attendees: Guests = (),
    repeat: Repeat = "",
    busy: Annotated[
        bool | None, Field(description="Whether it blocks the time; an all-day event usually does not")
    ] = None,
    timezone: Zone = "",
    calendar: Name = "",
) -> Proposal:
    """Add (schedule, book) an event, meeting or appointment. Give `start` as the user wrote it, with any time."""
    agenda = await Agenda.open(context)

    def timing() -> tuple[RepeatRule | None, Moment, Moment]:
        clock = agenda.clock.within(timezone)
        return _repeating(repeat, *_times(clock, start, end, minutes), clock)

    rule, first, last = await asyncio.to_thread(timing)
    changes = Changes(title, location or None, description or None, first, last, rule, bare_addresses(attendees))
    changes = replace(changes, busy=isinstance(first, datetime) if busy is None else busy)
    target = agenda.named(calendar) if calendar.strip() else agenda.default
    return await propose(agenda, EventRequest("calendar_create_event", "Create", target, None, changes, None))


@proposing_tool(namespace="calendar")
async def calendar_update_event(
    context: ToolContext,
    event_id: Handle,
    title: Title | None = None,
    location: Project | None = None,
    description: Notes | None = None,
    start: When = "",
    end: Until = "",
    repeat: Repeat = "",
    scope: Which = None,
) -> Proposal:
    """Change (rename, edit) an event's title, place, description, times or repeat. Its guests stay."""
    agenda = await Agenda.open(context)
    calendar, event = await agenda.event(event_id)
    if repeat.strip() and event.slot and scope == "this":
        raise ToolError('A new repeat needs the scope "following" or "all".')

    def changed() -> Changes:
        first, last = _times(agenda.clock, start, end, 0, event)
        rule, *fitted = _repeating(repeat, first, last, agenda.clock)
        if repeat.strip() and not rule:
            raise ToolError('To end a series, cancel its next date with the scope "following".')
        first, last = (first, last) if event.slot else fitted
        moves = (first, last) != (event.start, event.end)
        return Changes(title, location, description, first if moves else None, last if moves else None, rule)

    if (changes := await asyncio.to_thread(changed)) == Changes():
        raise ToolError("That would change nothing.")
    return await propose(agenda, EventRequest("calendar_update_event", "Change", calendar, event, changes, scope))


@proposing_tool(namespace="calendar")
async def calendar_move_event(
    context: ToolContext, event_id: Handle, start: When, minutes: Minutes = 0, scope: Which = None
) -> Proposal:
    """Move (reschedule, postpone) an event. It keeps its length, and its day or time if `start` has only the other."""
    agenda = await Agenda.open(context)
    calendar, event = await agenda.event(event_id)
    first, last = await asyncio.to_thread(_times, agenda.clock, start, "", minutes, event)
    return await propose(
        agenda, EventRequest("calendar_move_event", "Move", calendar, event, Changes(start=first, end=last), scope)
    )


@proposing_tool(namespace="calendar")
async def calendar_cancel_event(context: ToolContext, event_id: Handle, scope: Which = None) -> Proposal:
    """Cancel (delete, remove) an event."""
    agenda = await Agenda.open(context)
    return await propose(
        agenda, EventRequest("calendar_cancel_event", "Cancel", *await agenda.event(event_id), None, scope)
    )


@proposing_tool(namespace="calendar")
async def calendar_invite(
    context: ToolContext, event_id: Handle, attendees: Guests = (), remove: Guests = (), scope: Which = None
) -> Proposal:
    """Invite people to an event, or take some off it. The other guests stay."""
    agenda, changes = (
        await Agenda.open(context),
        Changes(invite=bare_addresses(attendees), uninvite=bare_addresses(remove)),
    )
    calendar, event = await agenda.event(event_id)
    if changes == Changes():
        raise ToolError("Say whom to invite or to remove.")
    if strangers := set(changes.uninvite) - {each.address for each in event.guests}:
        raise ToolError(f"{', '.join(sorted(strangers))} is no guest of this event.")
    return await propose(
        agenda, EventRequest("calendar_invite", "Change the guests of", calendar, event, changes, scope)
    )


@proposing_tool(namespace="calendar")
async def calendar_respond(
    context: ToolContext, event_id: Handle, response: Literal["accepted", "declined", "tentative"], scope: Which = None
) -> Proposal:
    """Accept or decline (answer, RSVP) an invitation."""
    agenda = await Agenda.open(context)
    calendar, event = await agenda.event(event_id)
    if calendar.address.lower() not in (each.address for each in event.guests):
        raise ToolError(f"The user ({calendar.address or 'no address is set'}) is not among this event's guests.")
    if scope == "following" and event.slot:
        raise ToolError('An answer is for one date or the whole series: use the scope "this" or "all".')
    return await propose(
        agenda, EventRequest("calendar_respond", "Answer", calendar, event, Changes(response=response), scope)
    )
