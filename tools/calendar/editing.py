"""The tools that change an event. The user is asked first, and the change is read back and told to its guests."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import Field

from ..code.textfile import plain
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Evidence, Intent, Preview, Proposal, Send, Service, ToolContext, ToolResult
from ..daily.dates import WEEKDAY, Clock, Moment, When
from ..daily.handles import Handle
from ..daily.people import Person, bare_addresses, is_address
from ..daily.records import Action, Notes, Project, Title, record_evidence
from ..daily.repeats import Repeat, RepeatRule
from ..definition import proposing_tool
from ..email.compose import Draft, MessagePart
from ..email.mailboxes import Mailboxes
from ..email.writing import deliver, doubt_about
from ..tasks.reminding import worker_note
from .agenda import Agenda, source_of
from .gaps import clashes
from .model import Calendar, CalendarEvent, Changes, Edit, Saved, Scope, later, length_of, moment_of, wall
from .viewing import Name, Until

USUAL_MINUTES = 60

Which = Annotated[Scope | None, Field(description="For an event that repeats: this one, this and following, or all")]
Guests = Annotated[tuple[Name, ...], Field(max_length=200, description="Mail addresses")]
Minutes = Annotated[int, Field(ge=0, le=100_000, description="Its length")]
Remind = Annotated[int | None, Field(ge=-1, le=40_320, description="Minutes before it to notify the user; -1 is never")]
Zone = Annotated[str, Field(max_length=100, description="Only if not the user's own")]

_SCOPES = {"this": "only this date", "following": "this date and all after it", "all": "every date of the series"}
_SUBJECTS = {"REQUEST": "Invitation", "CANCEL": "Cancelled", "REPLY": "Answer"}


@dataclass(frozen=True)
class EventRequest:
    tool: str
    verb: str
    calendar: Calendar
    # None for a new event, and no changes for a cancellation.
    event: CalendarEvent | None
    changes: Changes | None
    scope: Scope | None

    @property
    def outcome(self) -> CalendarEvent:
        """The event as it will be, but for its guests."""
        changes = self.changes or Changes()
        fields = ("title", "location", "description", "start", "end")
        values = {name: getattr(changes, name) for name in fields if getattr(changes, name) is not None}
        return replace(self.event, **values) if self.event else CalendarEvent(self.calendar.name, "", "", **values)

    @property
    def is_guest(self) -> bool:
        """Whether somebody else organises it."""
        return bool(
            self.event and self.event.guests and self.event.organiser not in ("", self.calendar.address.lower())
        )


async def propose(agenda: Agenda, request: EventRequest) -> Proposal:
    calendar, event, changes = request.calendar, request.event, request.changes
    if not calendar.writable:
        raise ToolError(f"The calendar {calendar.name} is read-only.")
    if event and event.slot and not request.scope:
        raise ToolError('This event repeats. Say which dates are meant: scope="this", "following" or "all".')
    is_displaced = event and event.slot and wall(moment_of(event.slot), event.start) != wall(event.start)
    if is_displaced and request.scope != "this" and changes and changes.start:
        raise ToolError("This date has been moved on its own. To move the series, start from one that has not.")
    if request.is_guest and changes and not changes.response:
        raise ToolError("Somebody else organises this event. The user can only answer it, or cancel their own copy.")
    if event:
        edit = await calendar.changing(event, changes, request.scope if event.slot and request.scope else "this")
    else:
        assert changes
        edit = await calendar.creating(changes)
    concerned = [event.organiser] if event and (request.is_guest or (changes and changes.response)) else edit.guests
    people = [each for each in dict.fromkeys(concerned) if each and each != calendar.address.lower()]
    sender = None if calendar.notifies or not people else await _sender(agenda, calendar)
    # Dropping one's own copy of somebody else's event is no answer to them, unless the server makes it one.
    sender = None if request.is_guest and not changes else sender
    intents: list[Intent] = [Service(request.tool, f"changes the calendar {calendar.name}")]
    if people:
        intents.append(Send(tuple(people), await doubt_about(agenda.context, people) if sender else ""))
    lines = [*_described(request, agenda.clock), *await _warnings(agenda, request)]
    if people:
        by = "by the calendar's server" if calendar.notifies else f"by mail from {sender}" if sender else ""
        lines.append(
            f"Told {by}: {', '.join(people)}" if by else f"Not told, as no mail can go out: {', '.join(people)}"
        )
    return Proposal(
        intents, Preview(kind="text", text="\n".join(lines)), lambda: _commit(agenda, request, edit, people, sender)
    )


def _described(request: EventRequest, clock: Clock) -> list[str]:
    event, changes, outcome = request.event, request.changes or Changes(), request.outcome
    lines = [f"{request.verb} {(event or outcome).line(clock)}"]
    lines += [f"Scope: {_SCOPES[request.scope]}"] if event and event.slot and request.scope else []
    lines += [f"It becomes {outcome.line(clock)}"] if event and outcome.line(clock) != event.line(clock) else []
    lines += [f"Zone: {changes.start.tzinfo}"] if isinstance(changes.start, datetime) else []
    facts = {
        "Repeats": str(changes.rule or ""),
        "Invites": ", ".join(changes.invite),
        "Takes off": ", ".join(changes.uninvite),
        "Answer": changes.response,
        "Reminder": "none" if changes.alarms == () else ", ".join(f"{n} min before" for n in changes.alarms or ()),
        "Description": plain(outcome.description) if request.changes and not changes.response else "",
    }
    lines += [f"{name}: {text}" for name, text in facts.items() if text]
    return lines + ["The description is removed."] * (changes.description == "")


async def _warnings(agenda: Agenda, request: EventRequest) -> list[str]:
    if not (request.changes and request.changes.start):
        return []
    outcome, old = request.outcome, request.event
    others = [
        each for each in (await agenda.between(outcome.start, outcome.end)).events if not old or each.place != old.place
    ]
    pairs = [pair for pair in clashes([outcome, *others], agenda.clock) if outcome in pair]
    return [f"Overlaps {(other if one is outcome else one).line(agenda.clock)}" for one, other in pairs[:5]]


async def _sender(agenda: Agenda, calendar: Calendar) -> str | None:
    """The mail account that has the calendar's own address."""
    mailboxes = (await Mailboxes.open(agenda.context)).mailboxes
    return next(
        (each.name for each in mailboxes if each.sends and each.address.lower() == calendar.address.lower()), None
    )


async def _commit(
    agenda: Agenda, request: EventRequest, edit: Edit, people: Sequence[str], sender: str | None
) -> ToolResult:
    saved = await edit.save()
    shown = saved.event or request.outcome
    proven = (saved.event is None) == (request.changes is None)
    (data,) = await agenda.described([shown])
    evidence = [_recorded(request, shown, agenda.clock, proven=proven)]
    notes = [] if proven else ["The calendar took the change, but does not show it. List the events to see."]
    if people and request.calendar.notifies:
        evidence.append(Evidence(kind="sent", target=", ".join(people), ok=proven))
    elif people and sender:
        for result in await _tell(agenda, request, saved, people, sender):
            evidence, notes, proven = [*evidence, *result.evidence], [*notes, result.output], proven and result.ok
    elif people:
        notes.append("Nobody was told: this calendar sends no invitations, and no mail account has its address.")
    if request.changes and request.changes.alarms:
        notes += filter(None, [await worker_note(agenda.context)])
    scope = f" ({_SCOPES[request.scope]})" if request.event and request.event.slot and request.scope else ""
    return ToolResult(
        "\n".join(
            [
                f"{'Saved' if request.changes else 'Cancelled'}{scope}: {data['id']} {shown.line(agenda.clock)}",
                *await _overlaps(agenda, request, shown),
            ]
        ),
        ok=proven,
        data=data,
        evidence=evidence,
        source=source_of([shown]) if request.event else "",
        note=" ".join(notes),
    )


def _recorded(request: EventRequest, shown: CalendarEvent, clock: Clock, *, proven: bool) -> Evidence:
    old = request.event or shown
    action: Action = "deleted" if not request.changes else "changed" if request.event else "created"
    # To cancel one date of a series is not to cancel the series.
    date = old.slot if request.event and request.scope != "all" else ""
    key = f"event {old.calendar} {old.uid or old.key} {date}".strip()
    about = " ".join([old.title, shown.location, *(guest.address for guest in shown.guests)])
    evidence = record_evidence(action, "event", key, shown.title, shown.when(clock), about=about, ok=proven)
    return evidence.model_copy(update={"detail": "read back" if proven else "not as expected"})


async def _overlaps(agenda: Agenda, request: EventRequest, saved: CalendarEvent) -> list[str]:
    """Only how many, since their titles may be anybody's words."""
    count = len(await _warnings(agenda, replace(request, event=saved)))
    return [f"It overlaps {count} other event{'s' * (count > 1)}."] if count else []


async def _tell(
    agenda: Agenda, request: EventRequest, saved: Saved, people: Sequence[str], sender: str
) -> list[ToolResult]:
    mailbox = (await Mailboxes.open(agenda.context)).named(sender)
    results = []
    event = saved.event or request.outcome
    for notice in saved.notices:
        to = [Person("", each) for each in notice.to if each in people and is_address(each)]
        body = "\n".join(
            filter(None, [event.title, f"{event.when(agenda.clock)}, {agenda.clock.zone}", event.location])
        )
        part = MessagePart("invite.ics", f"text/calendar; method={notice.method}", notice.data)
        draft = Draft(
            mailbox.address, to, f"{_SUBJECTS[notice.method]}: {one_line(event.title, 200)}", body, invitation=part
        )
        results += [await deliver(agenda.context, mailbox, draft)] if to else []
    return results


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
    return next((reading for reading in readings if clock.instant(reading) > first), readings[0])


def _repeating(repeat: str, start: Moment, end: Moment, clock: Clock) -> tuple[RepeatRule | None, Moment, Moment]:
    """A series begins on its rule's first date."""
    if repeat.strip().lower() in ("", "none", "never"):
        return None, start, end
    rule = RepeatRule.read(repeat, start, clock)
    return rule, (first := next(rule.starts(start))), later(first, length_of(start, end))


def _alarms(remind: int | None) -> tuple[int, ...] | None:
    return None if remind is None else () if remind < 0 else (remind,)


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
    remind_minutes: Remind = None,
) -> Proposal:
    """Add (schedule, book) an event, meeting or appointment. Give `start` as the user wrote it, with any time."""
    agenda = await Agenda.open(context)

    def timing() -> tuple[RepeatRule | None, Moment, Moment]:
        clock = agenda.clock.within(timezone)
        return _repeating(repeat, *_times(clock, start, end, minutes), clock)

    rule, first, last = await asyncio.to_thread(timing)
    changes = Changes(title, location or None, description or None, first, last, rule, bare_addresses(attendees))
    changes = replace(
        changes, busy=isinstance(first, datetime) if busy is None else busy, alarms=_alarms(remind_minutes)
    )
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
    remind_minutes: Remind = None,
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
        changes = Changes(title, location, description, rule=rule, alarms=_alarms(remind_minutes))
        return replace(changes, start=first, end=last) if moves else changes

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
    agenda = await Agenda.open(context)
    changes = Changes(invite=bare_addresses(attendees), uninvite=bare_addresses(remove))
    calendar, event = await agenda.event(event_id)
    if changes == Changes():
        raise ToolError("Say whom to invite or to remove.")
    if strangers := set(changes.uninvite) - {guest.address for guest in event.guests}:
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
    if calendar.address.lower() not in (guest.address for guest in event.guests):
        raise ToolError(f"The user ({calendar.address or 'no address is set'}) is not among this event's guests.")
    if scope == "following" and event.slot:
        raise ToolError('An answer is for one date or the whole series: use the scope "this" or "all".')
    return await propose(
        agenda, EventRequest("calendar_respond", "Answer", calendar, event, Changes(response=response), scope)
    )
