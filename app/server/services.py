"""What the routes work with."""

from typing import Annotated

from fastapi import Depends, Request

from ...agents.config import Config
from .chats import Chats
from .health import Monitor
from .records import ServedArchive, ServedRecords


class Services:
    def __init__(self, config: Config, *, federate: bool) -> None:
        self.config, self.federate = config.walled(), federate
        self.archive, self.chats = ServedArchive(self.config), Chats()
        self.monitor = Monitor(self.config, self.archive, needs_worker=federate)
        # How many callers follow a log.
        self.followers = 0
        self.stopping = False

    async def stop(self) -> None:
        """Bring every open request to its answer."""
        self.stopping = True
        await self.chats.close()

    async def close(self) -> None:
        await self.monitor.close()
        await self.archive.close()


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _records(request: Request) -> ServedRecords:
    return await (await _services(request)).archive.records()


Served = Annotated[Services, Depends(_services)]
Stored = Annotated[ServedRecords, Depends(_records)]
