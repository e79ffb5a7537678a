"""The store as tools use it. It is opened, and SQLAlchemy imported, at their first transaction."""

import asyncio
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ...tools import ToolError
from ..config import Config
from ..errors import AriesError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from .database import Database

T = TypeVar("T")

_TOOLS_LOCK = 0x546F6F6C73


class Records:
    def __init__(self, config: Config) -> None:
        self._config, self._turn = config, threading.Lock()
        self._database: Database | None = None

    async def transact(self, work: Callable[["Connection"], T]) -> T:
        def run() -> T:
            with self._turn, self._opened().writing() as connection:
                if connection.dialect.name == "postgresql":  # SQLite has one writer anyway.
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_TOOLS_LOCK})")
                return work(connection)

        try:
            return await asyncio.to_thread(run)
        except AriesError as error:
            raise ToolError(str(error)) from None

    async def close(self) -> None:
        if self._database:
            await asyncio.to_thread(self._database.close)

    def _opened(self) -> "Database":
        from .sessions import database_of

        if not self._database:
            (database := database_of(self._config)).open()
            self._database = database
        return self._database
