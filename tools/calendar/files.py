"""A calendar that is a collection of iCalendar files, one for each event or series, on this machine or a server."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Protocol

from ..accounts.rest import UnsureError
from ..common.errors import ToolError
from ..common.files import locked, write_atomically
from ..daily.dates import Clock
from .ical import Reader
from .model import CONFLICT, GONE, CalendarEvent, Changes, Edit, FoundEvents, GuestNotice, Saved, Scope, slot_of
from .series import Series


class Collection(Protocol):
    async def all_near(self, start: datetime, end: datetime) -> dict[str, bytes]:
        """At least the files that bear on that time, by key."""

    async def read(self, key: str) -> tuple[bytes, str] | None:
        """With its version."""

    async def write(self, key: str, data: bytes | None, version: str) -> None:
        """None deletes, and no version creates. Raises ToolError if the file is not at that version."""


class FileCalendar:
    def __init__(
        self, name: str, address: str, files: Collection, clock: Clock, *, writable: bool = True, notifies: bool = False
    ) -> None:
        self.name, self.address, self.writable, self.notifies = name, address, writable, notifies
        self._files, self._clock = files, clock

    @property
    def _reader(self) -> Reader:
        return Reader(self.name, self.address, self._clock)

    async def between(self, start: datetime, end: datetime) -> FoundEvents:
        def read(files: dict[str, bytes]) -> FoundEvents:
            found = FoundEvents()
            for key, data in files.items():
                try:
                    one = self._reader.between(data, start, end, key)
                except ToolError as error:
                    one = FoundEvents(faults=[f"{key}: {error}"])
                found.events += one.events
                found.faults += one.faults
            return found

        return await asyncio.to_thread(read, await self._files.all_near(start, end))

    async def get(self, key: str, slot: str) -> CalendarEvent:
        if not (event := await self._find(key, slot)):
            raise ToolError(GONE)
        return event

    async def creating(self, changes: Changes) -> Edit:
        series = await asyncio.to_thread(Series.new, changes, self.address)

        async def save() -> Saved:
            await self._put(key := f"{series.uid}.ics", series, "")
            event = await self._find(key, slot_of(series.first) if changes.rule else "")
            return Saved(event, await asyncio.to_thread(series.notices, "REQUEST"))

        return Edit(changes.invite, save)

    async def changing(self, event: CalendarEvent, changes: Changes | None, scope: Scope) -> Edit:
        if not (file := await self._files.read(event.key)):
            raise ToolError(GONE)
        if await asyncio.to_thread(self._reader.find, file[0], event.key, event.slot) != event:
            raise ToolError(CONFLICT)
        plan = await asyncio.to_thread(lambda: _Plan(Series.read(file[0], self.address), event, changes, scope))

        async def save() -> Saved:
            key = f"{plan.rest.uid}.ics" if plan.rest else event.key
            if plan.rest:  # First, so that a failure between the two can double dates but never lose any.
                await self._put(key, plan.rest, "")
            try:
                await self._put(event.key, plan.kept, file[1])
            except ToolError as error:
                with suppress(ToolError):
                    if plan.rest and not isinstance(error, UnsureError) and (made := await self._files.read(key)):
                        await self._files.write(key, None, made[1])
                raise
            return Saved(await self._find(key, plan.slot, or_first=bool(changes and changes.rule)), plan.notices)

        return Edit(plan.guests, save)

    async def _put(self, key: str, series: Series | None, version: str) -> None:
        await self._files.write(key, await asyncio.to_thread(series.encode) if series else None, version)

    async def _find(self, key: str, slot: str, *, or_first: bool = False) -> CalendarEvent | None:
        def find(data: bytes) -> CalendarEvent | None:
            first = slot_of(Series.read(data, self.address).first) if or_first else slot
            return self._reader.find(data, key, slot) or self._reader.find(data, key, first)

        return await asyncio.to_thread(find, file[0]) if (file := await self._files.read(key)) else None


class _Plan:
    """What a change makes of a series: what stays in its file, what goes into a new one, and what guests are told."""

    def __init__(self, series: Series, event: CalendarEvent, changes: Changes | None, scope: Scope) -> None:
        self.kept: Series | None = series
        self.rest: Series | None = None
        self.slot, self.notices = event.slot, list[GuestNotice]()
        if scope == "following" and series.begins_with(event.slot):
            scope = "all"
        known = [guest.address for guest in event.guests] if scope == "this" else series.guests
        self.guests = [*known, *(changes.invite if changes else ())]
        if scope == "following" and not (changes and changes.response):
            self.rest = series.split(event.slot)
            self.notices += series.notices("REQUEST")
        if changes is None:
            self._cancel(series, event, scope)
            return
        changed = self.rest or series
        if scope == "this" or not event.slot:
            changed.change_one(event.slot, changes)
            changed = changed.only(event.slot)
        else:
            self.slot = changed.change_all(event.slot, changes)
        self.notices += changed.notices("REPLY", [event.organiser]) if changes.response else changed.notices("REQUEST")
        self.notices += changed.notices("CANCEL", changes.uninvite) if changes.uninvite else []

    def _cancel(self, series: Series, event: CalendarEvent, scope: Scope) -> None:
        if self.rest:
            self.rest = None
        elif scope == "this" and event.slot:
            self.notices += series.cancel_one(event.slot).notices("CANCEL")
            self.kept = None if series.is_empty else series
        else:
            self.kept = None
            self.notices += series.notices("CANCEL")


class CalendarFolder:
    """The local calendar's files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def all_near(self, start: datetime, end: datetime) -> dict[str, bytes]:
        def read_all() -> dict[str, bytes]:
            files = {path.name: self._read(path.name) for path in sorted(self._folder.glob("*.[iI][cC][sS]"))}
            return {key: file[0] for key, file in files.items() if file}

        return await asyncio.to_thread(read_all)

    async def read(self, key: str) -> tuple[bytes, str] | None:
        return await asyncio.to_thread(self._read, key)

    async def write(self, key: str, data: bytes | None, version: str) -> None:
        def write() -> None:
            with locked(self._folder / ".lock"):
                if (self._read(key) or (b"", ""))[1] != version:
                    raise ToolError(CONFLICT)
                if data is None:
                    (self._folder / key).unlink()
                else:
                    write_atomically(self._folder / key, data, new_mode=0o600)

        await asyncio.to_thread(write)

    def _read(self, key: str) -> tuple[bytes, str] | None:
        try:
            data = (self._folder / key).read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            return None
        return data, hashlib.sha256(data).hexdigest()
