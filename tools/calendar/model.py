"""What every kind of calendar offers."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, Protocol

from ..common.errors import ToolError
from ..common.text import one_line
from ..daily.dates import Clock, Moment
from ..daily.repeats import RepeatRule

Scope = Literal["this", "following", "all"]
Response = Literal["accepted", "declined", "tentative", "needs-action"]

# The calendar that needs no account.
LOCAL = "local"
CONFLICT = "Somebody else has just changed this event, so it was left as it is. Look at it again."
GONE = "That event is no longer in its calendar. List the events again."


@dataclass(frozen=True)
class Guest:
    address: str
    response: str = "needs-action"


@dataclass(frozen=True)
class CalendarEvent:
    """One occurrence. The end is exclusive."""

    calendar: str
    # What its calendar finds it by, and for one of a series, when it was first to start.
    key: str
    slot: str
    title: str
    start: Moment
    end: Moment
    location: str = ""
    description: str = ""
    guests: tuple[Guest, ...] = ()
    organiser: str = ""
    busy: bool = True
    uid: str = ""
    # When the user is to be reminded of it.
    alarms: tuple[datetime, ...] = ()

    @property
    def place(self) -> tuple[str, str, str]:
        return self.calendar, self.key, self.slot

    def when(self, clock: Clock) -> str:
        if not isinstance(self.start, datetime):
            last = self.end - timedelta(1)
            return clock.shown(self.start) + (f" to {clock.shown(last)}" if last > self.start else "") + " (all day)"
        same_day = clock.day_of(self.end) == clock.day_of(self.start)
        return f"{clock.shown(self.start)}-{f'{clock.local(self.end):%H:%M}' if same_day else clock.shown(self.end)}"

    def line(self, clock: Clock) -> str:
        facts = [one_line(self.location, 80), "repeats" * bool(self.slot), "free" * (not self.busy), self.calendar]
        return f"{self.when(clock)} {one_line(self.title, 200)} ({'; '.join(filter(None, facts))})"


@dataclass(frozen=True)
class Changes:
    """None leaves a value as it is. `start` and `end` come together, and are those of the occurrence in hand."""

    title: str | None = None
    location: str | None = None
    description: str | None = None
    start: Moment | None = None
    end: Moment | None = None
    rule: RepeatRule | None = None
    invite: tuple[str, ...] = ()
    uninvite: tuple[str, ...] = ()
    # The user's own answer.
    response: Response | None = None
    # Minutes before the start, in place of the alarms that it has.
    alarms: tuple[int, ...] | None = None
    # For a new event.
    busy: bool = True


@dataclass
class FoundEvents:
    events: list[CalendarEvent] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    # A whole calendar is missing, and not just an event.
    has_gap: bool = False


@dataclass(frozen=True)
class GuestNotice:
    """An iCalendar object for some of an event's people."""

    method: str
    data: bytes
    to: Sequence[str]


@dataclass(frozen=True)
class Saved:
    """As read back from the calendar. It has `notices` where it does not tell the guests itself."""

    event: CalendarEvent | None
    notices: Sequence[GuestNotice] = ()


@dataclass(frozen=True)
class Edit:
    """A change that is worked out, and holds only while nobody else makes one."""

    guests: Sequence[str]
    save: Callable[[], Awaitable[Saved]]


class Calendar(Protocol):
    name: str
    # The user's own address there.
    address: str
    writable: bool
    # Whether it tells guests of changes.
    notifies: bool

    async def between(self, start: datetime, end: datetime) -> FoundEvents: ...

    async def get(self, key: str, slot: str) -> CalendarEvent: ...

    async def creating(self, changes: Changes) -> Edit: ...

    async def changing(self, event: CalendarEvent, changes: Changes | None, scope: Scope) -> Edit:
        """With no changes, it is cancelled."""


def slot_of(moment: Moment) -> str:
    return (moment.astimezone(UTC) if isinstance(moment, datetime) and moment.tzinfo else moment).isoformat()


def moment_of(slot: str) -> Moment:
    return (datetime if "T" in slot else date).fromisoformat(slot)


def wall(moment: Moment, like: Moment | None = None) -> datetime:
    """What the clock on the wall shows, in the zone of `like`."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    zone = like.tzinfo if isinstance(like, datetime) and moment.tzinfo else None
    return (moment.astimezone(zone) if zone else moment).replace(tzinfo=None)


def later(start: Moment, length: timedelta) -> Moment:
    """By real time, which a clock change does not stretch."""
    if isinstance(start, datetime) and start.tzinfo:
        return (start.astimezone(UTC) + length).astimezone(start.tzinfo)
    return start + length


def length_of(start: Moment, end: Moment) -> timedelta:
    if isinstance(start, datetime) and isinstance(end, datetime) and start.tzinfo:
        return end.astimezone(UTC) - start.astimezone(UTC)
    return wall(end) - wall(start)


def following(first: Moment, was: Moment, becomes: Moment) -> Callable[[Moment], Moment]:
    """How each start of a series that began at `first` moves, when the occurrence that `was` due moves."""
    if isinstance(was, datetime) != isinstance(becomes, datetime):
        raise ToolError("A whole series cannot turn from all-day to timed, or back. Cancel it and create a new one.")
    step = wall(becomes, first) - wall(was, first)

    def moved(moment: Moment) -> Moment:
        timed = moment if isinstance(moment, datetime) else datetime.combine(moment, wall(first).time())
        then = wall(timed, first) + step
        return then.replace(tzinfo=first.tzinfo) if isinstance(first, datetime) else then.date()

    return moved
