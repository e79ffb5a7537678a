"""A change to an event as the user is asked about it, and as it is then made, read back and told to its guests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ..code.textfile import plain
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Evidence, Intent, Preview, Proposal, Send, Service, ToolResult
from ..daily.dates import Clock
from ..daily.evidence import Action, record_evidence
from ..daily.people import Person, is_address
from ..email.compose import Draft, MessagePart
from ..email.mailboxes import Mailboxes
from ..email.sending import deliver, doubt_about
from .agenda import Agenda, source_of
from .gaps import clashes
from .model import Calendar, CalendarEvent, Changes, Edit, Saved, Scope, moment_of, wall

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
    about = " ".join([old.title, shown.location, *(each.address for each in shown.guests)])
    evidence = record_evidence(action, "event", key, shown.title, shown.when(clock), about=about, ok=proven)
    return evidence.model_copy(update={"detail": "read back" if proven else "not as expected"})


async def _overlaps(agenda: Agenda, request: EventRequest, saved: CalendarEvent) -> list[str]:
    """Only how many, since their titles may be anybody's words."""
    count = len(await _warnings(agenda, replace(request, event=saved)))
    return [f"It overlaps {count} other event{'s' * (count > 1)}."] if count else []


async def _tell(
    agenda: Agenda, request: EventRequest, saved: Saved, people: Sequence[str], sender: str
) -> list[ToolResult]:
    mailbox, results = (await Mailboxes.open(agenda.context)).named(sender), []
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
