"""A read-only calendar: an ICS file, or a URL."""

import asyncio
import re
from datetime import datetime
from pathlib import PurePosixPath
from urllib.parse import urljoin

from ..accounts.rest import exchange
from ..common.addresses import Reach, Target, forbidden, target_or_none
from ..common.errors import ToolError
from ..common.http import refusal
from ..contract import ToolContext
from ..daily.dates import Clock
from ..daily.settings import DailySettings
from .ical import Reader
from .model import GONE, CalendarEvent, Changes, Edit, FoundEvents, Scope

MAX_BYTES = 50_000_000
MAX_REDIRECTS = 5


def name_of(place: str) -> str:
    """Never a URL's path, which is often the secret that opens it."""
    if "://" not in place:
        return PurePosixPath(place).stem or "ics"
    return target.site if (target := target_or_none(_as_https(place))) else "ics"


class Feed:
    writable = notifies = False

    def __init__(self, context: ToolContext, name: str, place: str, clock: Clock) -> None:
        self._settings = context.settings(DailySettings)
        self.name, self.address = name, self._settings.email.address
        self._context, self._place, self._clock = context, place, clock

    @property
    def _reader(self) -> Reader:
        return Reader(self.name, self.address, self._clock)

    async def between(self, start: datetime, end: datetime) -> FoundEvents:
        return await asyncio.to_thread(self._reader.between, await self._data(), start, end)

    async def get(self, key: str, slot: str) -> CalendarEvent:
        if not (event := await asyncio.to_thread(self._reader.find, await self._data(), key, slot, by_uid=True)):
            raise ToolError(GONE)
        return event

    async def creating(self, changes: Changes) -> Edit:
        raise ToolError(f"The calendar {self.name} is read-only.")

    async def changing(self, event: CalendarEvent, changes: Changes | None, scope: Scope) -> Edit:
        raise ToolError(f"The calendar {self.name} is read-only.")

    async def _data(self) -> bytes:
        if "://" not in self._place:
            return await asyncio.to_thread(self._from_file)
        url = _as_https(self._place)
        for _ in range(MAX_REDIRECTS + 1):
            if not (target := target_or_none(url)):
                raise ToolError("its address must be http, https or webcal, with no user name")
            if target.plain_reach is Reach.FORBIDDEN:
                raise forbidden(target)
            pace = self._settings.calendar.per_minute
            response = await exchange(self._context, target.site, "GET", target.url, per_minute=pace)
            if response.is_success:
                return response.content
            if not response.has_redirect_location:
                raise refusal(Target.of(url).site, response)
            url = urljoin(url, response.headers["location"])
        raise ToolError("it redirects too often")

    def _from_file(self) -> bytes:
        path = self._context.locate(self._place)
        if not path.is_file():
            raise ToolError(f"there is no file {path}")
        if path.stat().st_size > MAX_BYTES:
            raise ToolError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
        return path.read_bytes()


def _as_https(url: str) -> str:
    return re.sub(r"(?i)^webcals?://", "https://", url.strip())
