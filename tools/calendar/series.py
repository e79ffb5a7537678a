"""Changing one iCalendar event or series. Whatever a change does not name stays as it was. It blocks."""

import copy
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import icalendar

from ..common.errors import ToolError
from ..daily.dates import Moment
from ..daily.repeats import RepeatRule
from .ical import address_of, text_of
from .model import GONE, Changes, GuestNotice, following, later, length_of, moment_of, slot_of, wall
from .parsing import Component, listed, parse, serialised

PRODUCT = "-//Aries//EN"

_TEXTS = {"title": "SUMMARY", "location": "LOCATION", "description": "DESCRIPTION"}


class Series:
    def __init__(self, whole: Component, address: str) -> None:
        self._whole, self._address = whole, address

    @classmethod
    def read(cls, data: bytes, address: str) -> "Series":
        calendars, faults, doubt = parse(data)
        if doubt:
            raise ToolError(f"That event's file {doubt}, so Aries will not rewrite it. Save it as UTF-8 first.")
        if faults or len(calendars) != 1 or len({text_of(each, "UID") for each in calendars[0].walk("VEVENT")}) != 1:
            raise ToolError("That event's file is damaged or holds other events, so Aries will not rewrite it.")
        return cls(calendars[0], address)

    @classmethod
    def new(cls, changes: Changes, address: str) -> "Series":
        series = cls(icalendar.Calendar(version="2.0", prodid=PRODUCT), address)
        series._whole.add_component(part := icalendar.Event(uid=str(uuid.uuid4())))
        assert changes.start and changes.end
        _set_times(part, changes.start, changes.end)
        _set_rule(part, changes.rule)
        part["TRANSP"] = "OPAQUE" if changes.busy else "TRANSPARENT"
        series._apply(part, changes)
        return series

    @property
    def uid(self) -> str:
        return text_of(self._parts[0], "UID")

    @property
    def first(self) -> Moment:
        first: Moment = self._master["DTSTART"].dt
        return first

    @property
    def guests(self) -> list[str]:
        return list(dict.fromkeys(address_of(each) for part in self._parts for each in listed(part, "ATTENDEE")))

    def begins_with(self, slot: str) -> bool:
        return wall(moment_of(slot), self.first) <= wall(self.first)

    def encode(self, method: str = "") -> bytes:
        whole = copy.deepcopy(self._whole)
        with suppress(Exception):  # A reader that knows the zone's name does not need it spelt out.
            whole.add_missing_timezones(date(self._parts[0]["DTSTART"].dt.year - 1, 1, 1))
        if method:
            whole["METHOD"] = method
        return serialised(whole)

    def change_one(self, slot: str, changes: Changes) -> None:
        part = self._occurrence(slot) if slot else self._master
        if changes.start and changes.end:
            _set_times(part, _in_zone_of(changes.start, part), _in_zone_of(changes.end, part))
        if changes.rule:
            _set_rule(part, changes.rule)
        self._apply(part, changes)

    def change_all(self, slot: str, changes: Changes) -> str:
        """Returns the slot that the occurrence then has."""
        if changes.start and changes.end:
            move = following(self.first, moment_of(slot), changes.start)
            self._move(move, changes, slot)
            slot = slot_of(move(moment_of(slot)))
        if changes.rule:
            self._follow_rule(changes.rule)
        for part in self._parts:
            self._apply(part, changes)
        return slot

    def cancel_one(self, slot: str) -> "Series":
        """Returns the occurrence that went, as a series of its own."""
        gone = self._occurrence(slot)
        self._whole.subcomponents = [part for part in self._whole.subcomponents if part is not gone]
        for master in (part for part in self._parts if "RECURRENCE-ID" not in part):
            master.add("EXDATE", gone["RECURRENCE-ID"].dt)
            _stamp(master)
        return self._holding([gone])

    def only(self, slot: str) -> "Series":
        return self._holding([self._occurrence(slot)]) if slot else self

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def split(self, slot: str) -> "Series":
        """End it before `slot`, and return the rest as a new series, with its exceptions."""
        first, at, rest = self.first, self._as_start(slot), self._holding(copy.deepcopy(self._parts))
        rules = listed(self._master, "RRULE")
        if len(rules) != 1:
            raise ToolError("This series has no single rule to cut in two. Change one occurrence, or all.")
        before, after = RepeatRule.of(rules[0].to_ical().decode()).cut(first, at)
        uid, length = str(uuid.uuid4()), _length(self._master)
        for series, rule, is_later in ((self, before, False), (rest, after, True)):
            _set_rule(series._master, rule)
            series._keep(lambda moment, wanted=is_later: (wall(moment, first) >= wall(at)) == wanted)  # type: ignore[misc]
            _stamp(series._master)
        _set_times(rest._master, at, later(at, length))
        for part in rest._parts:
            part["UID"] = uid
        return rest

    def notices(self, method: str, to: Sequence[str] = ()) -> list[GuestNotice]:
        """Each guest is sent only the dates to which they are invited, unless `to` says who gets all of it."""
        groups: dict[tuple[int, ...], list[str]] = {}
        for guest in to or self.guests:
            own = (n for n, part in enumerate(self._parts) if to or guest in map(address_of, listed(part, "ATTENDEE")))
            groups.setdefault(tuple(own), []).append(guest)
        notices = []
        for numbers, guests in groups.items():
            parts = [copy.deepcopy(self._parts[n]) for n in numbers]
            for part in parts:
                part.subcomponents = []  # Its alarms are the user's own.
                if method == "CANCEL":
                    part["STATUS"] = "CANCELLED"
                    _stamp(part)
                elif method == "REPLY":
                    part["ATTENDEE"] = [e for e in listed(part, "ATTENDEE") if address_of(e) == self._address.lower()]
            notices.append(GuestNotice(method, self._holding(parts).encode(method), guests))
        return notices

    @property
    def _parts(self) -> list[Component]:
        return list(self._whole.walk("VEVENT"))

    @property
    def _master(self) -> Component:
        if not (master := next((part for part in self._parts if "RECURRENCE-ID" not in part), None)):
            raise ToolError('Only single dates of this series are in this calendar. Use scope="this".')
        return master

    def _holding(self, parts: list[Component]) -> "Series":
        whole = icalendar.Calendar(version="2.0", prodid=PRODUCT)
        whole.subcomponents = [*self._whole.walk("VTIMEZONE"), *parts]
        return Series(whole, self._address)

    def _as_start(self, slot: str) -> Moment:
        return _in_zone_of(moment_of(slot), self._master)

    def _occurrence(self, slot: str) -> Component:
        """The part that stands for it, which is made if there is none."""
        for part in self._parts:
            if "RECURRENCE-ID" in part and slot_of(part["RECURRENCE-ID"].dt) == slot:
                return part
        if all("RECURRENCE-ID" in each for each in self._parts):
            raise ToolError(GONE)
        part, start = copy.deepcopy(self._master), self._as_start(slot)
        for name in ("RRULE", "RDATE", "EXDATE", "EXRULE"):
            part.pop(name, None)
        _set_times(part, start, later(start, _length(part)))
        part.add("RECURRENCE-ID", start)
        self._whole.add_component(part)
        return part

    def _move(self, move: Callable[[Moment], Moment], changes: Changes, slot: str) -> None:
        assert changes.start and changes.end
        master, first, length = self._master, self.first, length_of(changes.start, changes.end)
        for rule in () if changes.rule else listed(master, "RRULE")[:1]:
            _set_rule(master, RepeatRule.of(rule.to_ical().decode()).shifted(first, move(first)))
        for name in ("EXDATE", "RDATE"):
            _set_dates(master, name, list(map(move, _dates(master, name))))
        for part in (each for each in self._parts if each is not master):
            was = part.pop("RECURRENCE-ID").dt
            part.add("RECURRENCE-ID", move(was))
            # One that was given a time of its own keeps it.
            if slot_of(was) in (slot, slot_of(part["DTSTART"].dt)):
                _set_times(part, move(was), later(move(was), length))
        _set_times(master, move(first), later(move(first), length))

    def _follow_rule(self, rule: RepeatRule) -> None:
        """It starts on the rule's first date. Exceptions for dates that the rule no longer has go."""
        master, first = self._master, next(rule.starts(self.first), self.first)
        last = max((wall(part["RECURRENCE-ID"].dt, first) for part in self._parts if part is not master), default=None)
        dates = set()
        for each in rule.starts(first) if last else ():
            if last and wall(each) > last:
                break
            dates.add(wall(each))
        exceptions = _dates(master, "EXDATE")
        self._keep(lambda moment: wall(moment, first) in dates or moment in exceptions)
        _set_times(master, first, later(first, _length(master)))
        _set_rule(master, rule)

    def _keep(self, wanted: Callable[[Moment], bool]) -> None:
        self._whole.subcomponents = [
            part
            for part in self._whole.subcomponents
            if "RECURRENCE-ID" not in part or wanted(part["RECURRENCE-ID"].dt)
        ]
        for name in ("EXDATE", "RDATE"):
            _set_dates(self._master, name, list(filter(wanted, _dates(self._master, name))))

    def _apply(self, part: Component, changes: Changes) -> None:
        for field, name in _TEXTS.items():
            if (text := getattr(changes, field)) is not None:
                part.pop(name, None)
                part.update({name: icalendar.vText(text)} if text else {})
        if changes.alarms is not None:
            part.subcomponents = [each for each in part.subcomponents if each.name != "VALARM"]
            for minutes in changes.alarms:
                part.add_component(alarm := icalendar.Alarm(action="DISPLAY", description="Reminder"))
                alarm.add("TRIGGER", timedelta(minutes=-minutes))
        guests = [each for each in listed(part, "ATTENDEE") if address_of(each) not in changes.uninvite]
        for address in (each for each in changes.invite if each not in map(address_of, guests)):
            guests.append(
                icalendar.vCalAddress(f"mailto:{address}", params={"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"})
            )
        for own in (guest for guest in guests if changes.response and address_of(guest) == self._address.lower()):
            own.params["PARTSTAT"] = str(changes.response).upper()
        part.pop("ATTENDEE", None)
        part.update({"ATTENDEE": guests} if guests else {})
        if changes.invite and self._address and "ORGANIZER" not in part:
            part["ORGANIZER"] = icalendar.vCalAddress(f"mailto:{self._address}")
        _stamp(part, is_revision=not changes.response)


def _stamp(part: Component, *, is_revision: bool = True) -> None:
    if is_revision:
        part["SEQUENCE"] = icalendar.vInt(int(part.get("SEQUENCE", 0)) + ("DTSTAMP" in part))
    for name in ("DTSTAMP", "LAST-MODIFIED"):
        part.pop(name, None)
        part.add(name, datetime.now(UTC).replace(microsecond=0))


def _length(part: Component) -> timedelta:
    return length_of(part.start, part.end)


def _in_zone_of(moment: Moment, part: Component) -> Moment:
    own = part["DTSTART"].dt
    if isinstance(moment, datetime) and isinstance(own, datetime):
        return wall(moment, own).replace(tzinfo=own.tzinfo, fold=moment.astimezone(own.tzinfo).fold)
    return moment


def _set_times(part: Component, start: Moment, end: Moment) -> None:
    for name in ("DTSTART", "DTEND", "DURATION"):
        part.pop(name, None)
    for name, moment in (("DTSTART", start), ("DTEND", end)):
        # A zone's name cannot say which of two equal times is meant, and a bare offset has no name.
        is_unnamed = isinstance(moment, datetime) and (moment.fold or str(moment.tzinfo).startswith(("UTC+", "UTC-")))
        part.add(name, moment.astimezone(UTC) if is_unnamed and isinstance(moment, datetime) else moment)


def _set_rule(part: Component, rule: RepeatRule | None) -> None:
    part.pop("RRULE", None)
    part.update({"RRULE": icalendar.vRecur.from_ical(str(rule))} if rule else {})


def _dates(part: Component, name: str) -> list[Moment]:
    dates = [item.dt for each in listed(part, name) for item in each.dts]
    if any(isinstance(each, tuple) for each in dates):
        raise ToolError("This series lists periods of its own. Change one occurrence at a time.")
    return dates


def _set_dates(part: Component, name: str, dates: list[Moment]) -> None:
    part.pop(name, None)
    for each in dates:
        part.add(name, each)
