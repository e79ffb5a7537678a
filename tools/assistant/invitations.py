"""Invitations that come by mail: what they say, and the answer to their organiser."""

import asyncio
import hashlib
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Literal
from zoneinfo import available_timezones

from ..calendar.agenda import Agenda
from ..calendar.editing import EventRequest, propose
from ..calendar.model import CalendarEvent, Changes, Scope
from ..code.textfile import plain
from ..common.errors import ToolError
from ..common.text import clip, counted, one_line
from ..contract import Proposal, ToolContext, ToolResult
from ..daily.dates import Clock
from ..daily.handles import Handle
from ..daily.people import Person
from ..definition import proposing_tool
from ..email.compose import Draft, MessagePart
from ..email.mailboxes import Mail, Mailboxes
from ..email.writing import AsDraft, propose_draft

MAX_BYTES = 500_000
MAX_DESCRIPTION = 2000

Answer = Literal["accepted", "declined", "tentative"]

_known_zones = cache(available_timezones)
_KINDS = {"REQUEST": "Invitation", "CANCEL": "Cancelled", "REPLY": "Answer about", "COUNTER": "New time proposed"}


@dataclass(frozen=True)
class Invitation:
    method: str
    # Its first date.
    event: CalendarEvent
    # The iCalendar object, and the event's component in it.
    whole: Any
    part: Any
    doubts: list[str]
    # What the names of its own zones were given in front.
    tag: str


def invitation_in(mail: Mail, clock: Clock) -> Invitation:
    """Raises ToolError. It blocks."""
    from ..calendar.ical import Reader, text_of
    from ..calendar.parsing import parse

    if not (data := mail.parsed.calendar):
        raise ToolError("it has no invitation")
    if len(data) > MAX_BYTES:
        raise ToolError(f"it is larger than the limit of {MAX_BYTES // 1000} kB")
    tag = f"mail-{hashlib.sha256(data).hexdigest()[:12]}-"
    data = _with_own_zones(data.decode(), tag).encode()
    # The reader leaves out what is cancelled, and here that is the news.
    data = re.sub(rb"(?im)^STATUS:CANCELLED", b"X-CANCELLED:1", data)
    parts = [(whole, part) for whole in parse(data).calendars for part in whole.walk("VEVENT")]
    try:
        whole, part = min(parts, key=lambda each: "RECURRENCE-ID" in each[1])
        start, uid = clock.instant(part["DTSTART"].dt), text_of(part, "UID")
        # The first dates of a series may be excluded.
        for days in (8, 800):
            if (found := Reader("", "", clock).between(data, start - timedelta(2), start + timedelta(days))).events:
                break
        event = min((each for each in found.events if each.uid == uid), key=lambda each: clock.instant(each.start))
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError):
        raise ToolError("it has no event with a time that can be read") from None
    others = len({text_of(each, "UID") for _, each in parts}) - 1
    doubts = [*found.faults, *[f"the attachment has {counted(others, 'more event')}"] * bool(others)]
    method = "CANCEL" if "X-CANCELLED" in part else text_of(whole, "METHOD").strip().upper()
    return Invitation(method, event, whole, part, doubts, tag)


def _with_own_zones(text: str, tag: str) -> str:
    """icalendar keeps a zone's first definition for the whole process, so a message could shift anybody's events."""
    defined = set()

    def definition(found: re.Match[str]) -> str:
        if (name := found[1].strip()) in _known_zones():
            return f"TZID:{name}"
        defined.add(name.replace("\\", ""))
        return f"TZID:{tag}{name}"

    def use(found: re.Match[str]) -> str:
        name = found[1].strip('"')
        return f';TZID="{tag}{name}"' if name in defined else found[0]

    text = re.sub(r"\n+[ \t]", "", re.sub(r"\r\n?", "\n", text))
    text = re.sub(r"(?im)^[^\S\n]*TZID\b[^:\n]*:(.*)", definition, text)
    return re.sub(r'(?i);TZID=("[^"\n]*"|[^:;\n]*)', use, text)


def invitation_lines(mail: Mail, clock: Clock, *, in_full: bool = False) -> list[str]:
    """The first has the time, in the user's zone, and the place. It blocks."""
    if not mail.parsed.calendar:
        return []
    try:
        found = invitation_in(mail, clock)
    except Exception as error:  # The library fails in many ways, and the message must still be shown.
        return [f"Its invitation cannot be read: {one_line(str(error), 200)}"]
    event, is_series = found.event, "RRULE" in found.part or "RDATE" in found.part
    facts = [one_line(event.title, 150), event.when(clock), one_line(event.location, 200), "repeats" * is_series]
    lines = [f"{_KINDS.get(found.method, 'Event')}: {', '.join(filter(None, [*facts, *found.doubts[-2:]]))}"]
    more = {
        "Zone": str(clock.zone) * isinstance(event.start, datetime),
        "Organiser": one_line(event.organiser, 254),
        "Guests": one_line(", ".join(f"{each.address} ({each.response})" for each in event.guests), 1000),
        "Description": "" if event.description.strip() in mail.parsed.text else plain(event.description),
    }
    return lines + [f"{name}: {clip(text, MAX_DESCRIPTION)}" for name, text in more.items() if text and in_full]


@proposing_tool(namespace="email")
async def email_answer_invitation(
    context: ToolContext, message_id: Handle, response: Answer, draft: AsDraft = False
) -> Proposal:
    """Accept or decline (RSVP) an invitation that came by email."""
    mailboxes = await Mailboxes.open(context)
    mail, clock = await mailboxes.one(message_id), mailboxes.clock
    try:
        found = await asyncio.to_thread(invitation_in, mail, clock)
    except ToolError as error:
        raise ToolError(f"That message cannot be accepted or declined: {error}. email_reply answers it.") from None
    if found.method not in ("REQUEST", ""):
        raise ToolError("That event is cancelled." if found.method == "CANCEL" else "That event asks for no answer.")
    if not draft and (proposal := await _through_calendar(context, found, response)):
        return proposal
    if not (own := mail.mailbox.address):
        raise ToolError("An answer needs the user's address: set `address` under [email].")
    event = found.event
    to = [Person("", event.organiser)] if "@" in event.organiser else mail.parsed.people("from")[:1]
    subject = f"{response.title()}: {one_line(event.title, 200)}"
    body = "\n".join(filter(None, [subject, f"{event.when(clock)}, {clock.zone}", one_line(event.location, 200)]))
    reply = await asyncio.to_thread(_reply, found, own, response)
    part = MessagePart("invite.ics", "text/calendar; method=REPLY", reply)
    answer = Draft(own, to, subject, body, references=mail.parsed.thread_ids, invitation=part)
    sending = await propose_draft(context, "email_answer_invitation", mail.mailbox, answer, keep=draft)

    async def commit() -> ToolResult:
        result = await sending.commit()
        is_going = result.ok and response != "declined"
        return replace(result, note="No calendar was changed. calendar_create_event can add it." * is_going)

    return replace(sending, commit=commit)


async def _through_calendar(context: ToolContext, found: Invitation, response: Answer) -> Proposal | None:
    """If it is in a calendar already, the answer is given there, so that both agree."""
    agenda, invited = await Agenda.open(context), found.event
    for event in (await agenda.between(invited.start, invited.end)).events if invited.uid else ():
        if (event.uid, event.organiser, event.start) != (invited.uid, invited.organiser, invited.start):
            continue
        calendar = agenda.named(event.calendar)
        if calendar.writable and calendar.address.lower() in (guest.address for guest in event.guests):
            scope: Scope = "this" if "RECURRENCE-ID" in found.part else "all"
            request = EventRequest(
                "email_answer_invitation", "Answer", calendar, event, Changes(response=response), scope
            )
            return await propose(agenda, request)
    return None


def _reply(found: Invitation, address: str, response: Answer) -> bytes:
    """As RFC 5546 has it: the event's identity, and the one guest who answers."""
    import icalendar

    from ..calendar.parsing import serialised
    from ..calendar.series import PRODUCT

    part = icalendar.Event()
    for name in ("UID", "SEQUENCE", "RECURRENCE-ID", "ORGANIZER", "SUMMARY", "DTSTART", "DTEND"):
        if name in found.part:
            part[name] = found.part[name]
    part.add("DTSTAMP", datetime.now(UTC))
    part.add("ATTENDEE", f"mailto:{address}", parameters={"PARTSTAT": response.upper()})
    whole = icalendar.Calendar(version="2.0", prodid=PRODUCT, method="REPLY")
    whole.subcomponents = [*found.whole.walk("VTIMEZONE"), part]
    return serialised(whole).replace(found.tag.encode(), b"")
