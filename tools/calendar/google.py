"""Google Calendar, over its REST API."""

import html
import re
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any
from urllib.parse import quote

import icalendar

from ..accounts import google
from ..accounts.account_store import Account
from ..accounts.google import Api, EditConflictError, GoneError, Json
from ..accounts.rest import UnsureError
from ..common.errors import ToolError
from ..common.html import text_of_fragment
from ..common.text import one_line
from ..contract import ToolContext
from ..daily.dates import Clock, Moment, zone_named
from ..daily.repeats import RepeatRule
from ..daily.settings import DailySettings
from .gaps import Period
from .model import (
    CONFLICT,
    GONE,
    CalendarEvent,
    Changes,
    Edit,
    FoundEvents,
    Guest,
    Saved,
    Scope,
    following,
    later,
    length_of,
    slot_of,
    wall,
)

_TELL_GUESTS = {"sendUpdates": "all"}
# What the later part of a series takes over from the earlier.
_COPIED = (
    "summary description location attendees colorId reminders transparency visibility extendedProperties "
    "guestsCanInviteOthers guestsCanModify guestsCanSeeOtherGuests conferenceData attachments "
    "eventType birthdayProperties focusTimeProperties outOfOfficeProperties workingLocationProperties"
)
_WRITERS = ("owner", "writer", "writerWithoutPrivateAccess")
_SEE_PRIVATE = ("owner", "writer")
_PRIVATE = ("private", "confidential")
# A description may be HTML or plain text, and Google does not say which.
_TAG = re.compile(r"</\w[\w-]*>|<(?:br|p|li|hr|img)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")


def api_of(context: ToolContext, account: Account, secret: Json | None = None) -> Api:
    pace = context.settings(DailySettings).calendar.per_minute
    return Api(context, account, "Google Calendar", google.CALENDAR_API, pace, secret)


async def calendars_of(api: Api, clock: Clock) -> list["GoogleCalendar"]:
    """The main one first, then those that the user shows in Google's own app."""
    entries = [each async for each in api.pages("users/me/calendarList", "items", {"minAccessRole": "reader"})]
    shown = [entry for entry in entries if entry.get("primary") or entry.get("selected")]
    return [GoogleCalendar(api, each, clock) for each in sorted(shown, key=lambda each: not each.get("primary"))]


async def busy_times(api: Api, people: Sequence[str], start: datetime, end: datetime) -> dict[str, list[Period]]:
    """Only of those whose calendars Google could show."""
    asked = {"timeMin": start.isoformat(), "timeMax": end.isoformat(), "items": [{"id": each} for each in people]}
    return {
        person: [
            Period(*(datetime.fromisoformat(each[key]).astimezone(UTC) for key in ("start", "end")))
            for each in known.get("busy", ())
        ]
        for person, known in (await api.call("POST", "freeBusy", json=asked)).get("calendars", {}).items()
        if not known.get("errors")
    }


class GoogleCalendar:
    notifies = True

    def __init__(self, api: Api, entry: Json, clock: Clock) -> None:
        title = one_line(entry.get("summaryOverride") or entry.get("summary") or entry["id"], 60)
        self.name = api.account.name if entry.get("primary") else f"{api.account.name}/{title}"
        self.address, self.writable = api.account.address, entry.get("accessRole") in _WRITERS
        self._sees_private = entry.get("accessRole") in _SEE_PRIVATE
        self._usual_reminders = entry.get("defaultReminders", ())
        self._api, self._clock, self._events = api, clock, f"calendars/{quote(entry['id'], safe='')}/events"

    async def between(self, start: datetime, end: datetime) -> FoundEvents:
        asked = {"singleEvents": "true", "timeMin": start.isoformat(), "timeMax": end.isoformat(), "maxResults": 2500}
        found = FoundEvents()
        async for item in self._api.pages(self._events, "items", asked):
            try:
                found.events += [self._event(item)] if item.get("status") != "cancelled" else []
            except (ValueError, LookupError, TypeError):
                found.faults.append(f"the event {one_line(str(item.get('id')))} cannot be read")
        return found

    async def get(self, key: str, slot: str) -> CalendarEvent:
        return self._event(await self._item(key))

    async def creating(self, changes: Changes) -> Edit:
        assert changes.start and changes.end
        body = self._fields({}, changes) | self._times(changes.start, changes.end)
        body |= {"recurrence": [f"RRULE:{changes.rule}"]} if changes.rule else {}
        body |= {} if changes.busy else {"transparency": "transparent"}

        async def save() -> Saved:
            return await self._read_back(await self._insert(body))

        return Edit(changes.invite, save)

    async def changing(self, event: CalendarEvent, changes: Changes | None, scope: Scope) -> Edit:
        if self._event(item := await self._item(event.key)) != event:
            raise ToolError(CONFLICT)
        if self._is_hidden(item):
            raise ToolError(f"That event is private, and {self.name} is shared without access to private events.")
        target = await self._item(item["recurringEventId"]) if event.slot and scope != "this" else item
        if target.get("attendeesOmitted") and changes and (changes.invite or changes.uninvite):
            raise ToolError("Google does not show all of this event's guests, so changing them could drop some.")
        patch, rest, around = None, None, event.start
        if target is item:
            patch = self._fields(item, changes) | self._single(item, changes) if changes else None
        else:
            first, was = self._moment(target["start"]), self._moment(item["originalStartTime"])
            around = changes.start if changes and changes.start else was
            if scope == "following" and wall(was, first) > wall(first):
                patch, rest = await self._split(target, was, goes_on=changes is not None)
                rest = rest | self._fields(rest, changes) | self._whole(rest, was, changes) if changes else None
            elif changes:
                patch = self._fields(target, changes) | self._whole(target, was, changes)

        async def save() -> Saved:
            made = await self._insert(rest) if rest else ""
            try:
                await self._write(target, patch)
            except ToolError as error:
                with suppress(ToolError):
                    if made and not isinstance(error, UnsureError):
                        await self._api.call("DELETE", self._path(made), params=_TELL_GUESTS)
                raise
            return await self._read_back(made or (target["id"] if changes else event.key), around)

        guests = [each.get("email", "").lower() for each in target.get("attendees", ())]
        return Edit([*filter(None, guests), *(changes.invite if changes else ())], save)

    def _single(self, item: Json, changes: Changes) -> Json:
        zone = item["start"].get("timeZone", "")
        times = self._times(changes.start, changes.end, zone) if changes.start and changes.end else {}
        if not changes.rule:
            return times
        times = times or self._times(self._moment(item["start"]), self._moment(item["end"]), zone)
        return times | {"recurrence": [f"RRULE:{changes.rule}"]}

    def _whole(self, master: Json, was: Moment, changes: Changes) -> Json:
        if not (changes.rule or changes.start):
            return {}
        first, (rule, dates) = self._moment(master["start"]), _recurrence(master)
        start, length = first, length_of(first, self._moment(master["end"]))
        if changes.start and changes.end:
            move, length = following(first, was, changes.start), length_of(changes.start, changes.end)
            start, dates = move(first), [(name, move(each)) for name, each in dates]
        rule = changes.rule or rule.shifted(first, start)
        start = next(rule.starts(start), start) if changes.rule else start
        return self._times(start, later(start, length)) | {"recurrence": _lines(rule, dates)}

    async def _split(self, master: Json, at: Moment, *, goes_on: bool) -> tuple[Json, Json]:
        """The patch that ends a series before `at`, and a new one for the rest, in which cancelled dates stay so."""
        first, (rule, dates) = self._moment(master["start"]), _recurrence(master)
        at = at.astimezone(first.tzinfo) if isinstance(at, datetime) and isinstance(first, datetime) else at
        before, after = rule.cut(first, at)
        asked = {"iCalUID": master["iCalUID"], "showDeleted": "true"}
        exceptions = [
            (each.get("status"), self._moment(each["originalStartTime"]))
            async for each in self._api.pages(self._events, "items", asked)
            if "originalStartTime" in each
        ]
        cancelled = [("EXDATE", slot) for status, slot in exceptions if status == "cancelled"]
        if goes_on and any(status != "cancelled" and wall(slot, first) >= wall(at) for status, slot in exceptions):
            raise ToolError(
                'Some of those dates were changed one by one, which Google would lose. Use "this" or "all".'
            )
        is_later: Callable[[tuple[str, Moment]], bool] = lambda each: wall(each[1], first) >= wall(at)  # noqa: E731
        rest = {name: master[name] for name in _COPIED.split() if name in master}
        rest |= self._times(at, later(at, length_of(first, self._moment(master["end"]))))
        rest |= {"recurrence": _lines(after, list(filter(is_later, [*dates, *cancelled])))}
        return {"recurrence": _lines(before, [each for each in dates if not is_later(each)])}, rest

    async def _insert(self, body: Json) -> str:
        """Under an id of our own, so that a repeat after a lost answer makes no second event."""
        body = (
            body
            | {key: {k: v for k, v in body[key].items() if v} for key in ("start", "end")}
            | {"id": uuid.uuid4().hex}
        )
        params = _TELL_GUESTS | {"conferenceDataVersion": "1", "supportsAttachments": "true"}
        with suppress(EditConflictError):
            await self._api.call("POST", self._events, json=body, params=params)
        return str(body["id"])

    async def _write(self, item: Json, patch: Json | None) -> None:
        method, options = "DELETE" if patch is None else "PATCH", {"params": _TELL_GUESTS, "repeatable": False}
        try:
            await self._api.call(method, self._path(item["id"]), etag=item["etag"], json=patch, **options)
        except EditConflictError:
            raise ToolError(CONFLICT) from None
        except UnsureError as error:
            raise UnsureError(f"{error} Whether the change was saved is unknown: list the events first.") from None

    async def _read_back(self, key: str, around: Moment | None = None) -> Saved:
        try:
            item = await self._item(key)
        except GoneError:
            return Saved(None)
        if not item.get("recurrence"):
            return Saved(self._event(item))
        since = {"timeMin": self._clock.instant(around).isoformat()} if around else {}
        async for each in self._api.pages(f"{self._path(key)}/instances", "items", since | {"maxResults": 1}):
            return Saved(self._event(each))
        return Saved(self._event(item))

    async def _item(self, key: str) -> Json:
        with suppress(GoneError):
            if (item := await self._api.call("GET", self._path(key))).get("status") != "cancelled":
                return item
        raise GoneError(GONE)

    def _path(self, key: str) -> str:
        return f"{self._events}/{quote(key, safe='')}"

    def _fields(self, item: Json, changes: Changes) -> Json:
        description = changes.description and _as_description(changes.description)
        texts = {"summary": changes.title, "location": changes.location, "description": description}
        fields: Json = {name: text for name, text in texts.items() if text is not None}
        if changes.alarms is not None:
            popups = [{"method": "popup", "minutes": minutes} for minutes in changes.alarms]
            fields["reminders"] = {"useDefault": False, "overrides": popups}
        if changes.invite or changes.uninvite or changes.response:  # The list replaces the old one, so it goes whole.
            guests = [
                each for each in item.get("attendees", ()) if each.get("email", "").lower() not in changes.uninvite
            ]
            known = {guest.get("email", "").lower() for guest in guests}
            answer = {"responseStatus": changes.response} if changes.response else {}
            fields["attendees"] = [guest | answer if self._is_own(guest) else guest for guest in guests]
            fields["attendees"] += [{"email": address} for address in changes.invite if address not in known]
            fields |= {"attendeesOmitted": True} if item.get("attendeesOmitted") else {}
        return fields

    def _times(self, start: Moment, end: Moment, zone: str = "") -> Json:
        """A patch merges, so the other kind of time is cleared by name."""

        def one(moment: Moment) -> Json:
            if not isinstance(moment, datetime):
                return {"date": moment.isoformat(), "dateTime": None, "timeZone": None}
            return {
                "date": None,
                "dateTime": moment.isoformat(),
                "timeZone": zone or getattr(moment.tzinfo, "key", "UTC"),
            }

        return {"start": one(start), "end": one(end)}

    def _moment(self, given: Json) -> Moment:
        if not given.get("dateTime"):
            return date.fromisoformat(given["date"])
        zone = self._clock.zone
        with suppress(ToolError):
            zone = zone_named(given.get("timeZone") or "")
        moment = datetime.fromisoformat(given["dateTime"])
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)

    def _is_hidden(self, item: Json) -> bool:
        return item.get("visibility") in _PRIVATE and not self._sees_private

    def _is_own(self, guest: Json) -> bool:
        return bool(guest.get("email", "").lower() == self.address.lower())

    def _event(self, item: Json) -> CalendarEvent:
        guests = item.get("attendees", ())
        declined = any(self._is_own(guest) and guest.get("responseStatus") == "declined" for guest in guests)
        organiser = item.get("organizer", {})
        return CalendarEvent(
            self.name,
            item["id"],
            slot_of(self._moment(item["originalStartTime"])) if "recurringEventId" in item else "",
            item.get("summary") or ("(private)" if self._is_hidden(item) else "(no title)"),
            self._moment(item["start"]),
            self._moment(item["end"]),
            item.get("location", ""),
            _description_of(item.get("description", "")),
            tuple(
                Guest(guest.get("email", "").lower(), guest.get("responseStatus", "needsAction").replace("A", "-a"))
                for guest in guests
            ),
            (self.address if organiser.get("self") else organiser.get("email", "")).lower(),
            not declined and item.get("transparency") != "transparent",
            item.get("iCalUID", ""),
            () if declined else self._alarms(item),
        )

    def _alarms(self, item: Json) -> tuple[datetime, ...]:
        own, start = item.get("reminders", {}), self._moment(item["start"])
        usual = self._usual_reminders if isinstance(start, datetime) else ()
        reminders = usual if own.get("useDefault") else own.get("overrides", ())
        popups = (each["minutes"] for each in reminders if each.get("method") == "popup")
        return tuple(self._clock.instant(start) - timedelta(minutes=minutes) for minutes in popups)


def _recurrence(master: Json) -> tuple[RepeatRule, list[tuple[str, Moment]]]:
    lines = master.get("recurrence", ())
    rules = [line for line in lines if line.upper().startswith(("RRULE", "EXRULE"))]
    part: Any = icalendar.Event.from_ical("\n".join(["BEGIN:VEVENT", *lines, "END:VEVENT"]))
    values = {name: part.get(name, []) for name in ("EXDATE", "RDATE")}
    dates = [
        (name, item.dt)
        for name, value in values.items()
        for each in (value if isinstance(value, list) else [value])
        for item in each.dts
    ]
    if len(rules) != 1 or any(isinstance(each, tuple) for _, each in dates):
        raise ToolError("This series has no single rule that Aries could follow. Change one occurrence at a time.")
    return RepeatRule.of(rules[0]), dates


def _lines(rule: RepeatRule, dates: Sequence[tuple[str, Moment]]) -> list[str]:
    def line(name: str, moment: Moment) -> str:
        if isinstance(moment, datetime):
            return f"{name}:{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        return f"{name};VALUE=DATE:{moment:%Y%m%d}"

    return [f"RRULE:{rule}", *(line(name, moment) for name, moment in dates)]


def _description_of(saved: str) -> str:
    if _TAG.search(saved):
        return text_of_fragment(saved.replace("\n", "<br>"))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), saved)


def _as_description(text: str) -> str:
    return html.escape(text, quote=False) if _TAG.search(text) or _ENTITY.search(text) else text
