"""Turning the reminders of tasks and the alarms of events into notices, when their time has come."""

import asyncio
import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select, update
from sqlmodel import col

from ...tools import ToolError
from ...tools.daily.tables import TaskRow
from ..config import Config
from ..store.sessions import Store
from ..toolbox.toolbox import CallContext, Toolbox
from . import outbox

if TYPE_CHECKING:
    from ...tools.calendar.model import CalendarEvent, FoundEvents
    from ...tools.daily.dates import Clock

REREAD_SECONDS, READING_SECONDS = 300, 45
DAY = timedelta(days=1)
# How long before its event an alarm may ring. So far ahead is read only once a day, and when a calendar changes.
FURTHEST = 400 * DAY
# Otherwise it is this far, or as far as the earliest alarm that is known needs.
USUAL = 29 * DAY
JUST_NOW = timedelta(minutes=15)

_AT = col(TaskRow.remind_at)


def has_due_task(connection: Connection) -> bool:
    return connection.scalar(select(col(TaskRow.id)).where(time.time() >= _AT).limit(1)) is not None


def post_due_tasks(connection: Connection, folder: Path) -> None:
    for task in connection.execute(select(TaskRow).where(time.time() >= _AT).order_by(_AT).with_for_update()).all():
        connection.execute(update(TaskRow).where(col(TaskRow.id) == task.id), {"remind_at": None})
        if not task.completed:
            due = f" It is due {_shown(task.due)}." if task.due else ""
            body = f"{task.title}\nTask #{task.id}, reminder for {_shown(task.remind)}.{due}"
            notice = f"task {task.id} {task.remind}"
            outbox.post(connection, notice, f"Reminder: {task.title}", body, str(folder), seconds=30 * outbox.DAY)


def is_outdated(connection: Connection, notice: str) -> bool:
    """Whether it is the reminder of a task that has since been completed, deleted or given another."""
    kind, _, rest = notice.partition(" ")
    if kind != "task":
        return False
    task_id, _, remind = rest.partition(" ")
    query = select(col(TaskRow.remind)).where(col(TaskRow.id) == int(task_id), col(TaskRow.completed).is_(None))
    return connection.scalar(query) != remind


def _shown(moment: str) -> str:
    return format(datetime.fromisoformat(moment), "%a %Y-%m-%d %H:%M" if "T" in moment else "%a %Y-%m-%d")


class Alarms:
    """It reads the calendars now and then, when a local one changes, and once more as an alarm comes due."""

    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store
        self._marker = config.home.data_folder / "alarms-read"
        self._events: list[CalendarEvent] = []
        self._next_reading, self._versions = 0.0, list[int]()
        self._ahead, self._next_long_reading = USUAL, 0.0

    def is_stale(self) -> bool:
        """It blocks. Somebody with no calendar never pays for reading one."""
        data, feeds = self._config.home.data_folder, self._config.settings.calendar.ics
        files = [data / "calendar", data / "accounts", *(self._config.locate(f) for f in feeds if "://" not in f)]
        versions = []
        for file in files:
            with suppress(OSError):
                versions.append(file.stat().st_mtime_ns)
        if versions != self._versions:
            self._versions, self._next_reading, self._next_long_reading = versions, 0, 0
        return bool(versions or feeds) and time.time() >= self._next_reading

    async def ring(self) -> list[str]:
        """Returns what is wrong with the calendars."""
        self._next_reading = time.time() + REREAD_SECONDS
        is_long = time.time() >= self._next_long_reading
        clock, found = await self._read(FURTHEST if is_long else self._ahead)
        # A calendar that is down keeps the alarms that it was last seen to have.
        answered = {event.calendar for event in found.events}
        kept = [event for event in self._events if found.has_gap and event.calendar not in answered]
        self._events = [event for event in [*found.events, *kept] if event.alarms]
        if is_long:
            self._next_long_reading = time.time() + (3600 if found.has_gap else DAY.total_seconds())
            leads = (clock.instant(event.start) - min(event.alarms) + DAY for event in self._events)
            self._ahead = min(max([USUAL, *leads]), FURTHEST)
        last_read = await asyncio.to_thread(self._last_read)
        if due := list(_due(self._events, clock, last_read)):
            await self._store.write(lambda connection: self._post(connection, due, clock))
        coming = (alarm.timestamp() for event in self._events for alarm in event.alarms if alarm > clock.now)
        self._next_reading = min([self._next_reading, *coming, *[time.time() + 60] * found.has_gap])
        if not found.has_gap:
            await asyncio.to_thread(self._note_reading)
        return found.faults if found.has_gap else []

    async def _read(self, ahead: timedelta) -> "tuple[Clock, FoundEvents]":
        await asyncio.to_thread(_import_agenda)
        from ...tools.calendar.agenda import Agenda
        from ...tools.calendar.model import FoundEvents
        from ...tools.daily.dates import Clock

        context = CallContext(toolbox := await asyncio.to_thread(Toolbox, self._config))
        try:
            clock = await Clock.of(context)
            try:
                async with asyncio.timeout(READING_SECONDS):
                    return clock, await (await Agenda.open(context)).between(clock.now - DAY, clock.now + ahead)
            except (ToolError, OSError) as error:
                return clock, FoundEvents([], [str(error) or "The calendars did not answer in time."], has_gap=True)
        finally:
            await toolbox.close()

    def _post(self, connection: Connection, due: "Sequence[tuple[CalendarEvent, datetime]]", clock: "Clock") -> None:
        for event, alarm in due:
            # By UID, an event that is in two calendars or is renamed still rings once. Some feeds repeat their UIDs.
            name = event.uid if event.uid and "#" not in event.key else event.title
            notice = f"event {hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]} {alarm.timestamp():.0f}"
            left = max(clock.instant(event.end) - clock.now, timedelta()).total_seconds() + outbox.DAY
            title, folder = f"Reminder: {event.title}", str(self._config.folder)
            outbox.post(connection, notice, title, event.line(clock), folder, seconds=left)

    def _last_read(self) -> datetime | None:
        with suppress(OSError):
            return datetime.fromtimestamp(self._marker.stat().st_mtime, UTC)
        return None

    def _note_reading(self) -> None:
        with suppress(OSError):
            self._marker.touch(0o600)


def _due(
    events: "Sequence[CalendarEvent]", clock: "Clock", last_read: datetime | None
) -> "Iterator[tuple[CalendarEvent, datetime]]":
    """The latest alarm of each. An event that is over is told only if its alarm came while Aries was not looking."""
    since = min(last_read or clock.now, clock.now) - JUST_NOW
    for event in events:
        alarm = max((each for each in event.alarms if each <= clock.now), default=None)
        if alarm and (clock.instant(event.end) > clock.now or alarm > since):
            yield event, alarm


def _import_agenda() -> None:
    from ...tools.calendar import agenda  # noqa: F401
