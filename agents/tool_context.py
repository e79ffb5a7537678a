"""The ToolContext that a call is given."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..tools.addresses import Route, Target, route_to
from ..tools.code.walk import relative_name
from ..tools.contract import SettingsT
from ..tools.shell.sandbox import Sandbox

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from .toolbox import Toolbox

T = TypeVar("T")


@dataclass(frozen=True)
class CallContext:
    _host: "Toolbox"
    _progress: Callable[[str], None] = lambda _: None
    # Without a gate, only the hard denials apply.
    _admit: Callable[[Target], Route] = route_to
    call_id: str = ""

    @property
    def project(self) -> Path:
        return self._host.config.project

    @property
    def data_folder(self) -> Path:
        return self._host.config.home.data_folder

    @property
    def environment(self) -> Mapping[str, str]:
        return self._host.environment

    @property
    def output_limit(self) -> int:
        return self._host.output_limit

    @property
    def sandbox(self) -> Sandbox:
        return self._host.sandbox

    @property
    def online(self) -> bool:
        return self._host.online

    def resolve(self, path: str, *, write: bool = False) -> Path:
        return self._host.boundary.resolve(path, write=write)

    def locate(self, name: str) -> Path:
        return self._host.config.locate(name)

    async def transact(self, work: Callable[["Connection"], T]) -> T:
        return await self._host.records.transact(work)

    async def admit(self, url: str) -> Route:
        return await asyncio.to_thread(self._admit, Target.of(url))

    def last_seen(self, path: Path) -> str | None:
        return self._host.seen.get(relative_name(path, self.project))

    async def save_output(self, text: str, path: Path | None = None) -> Path:
        return await self._host.outputs.save(text, path)

    def settings(self, model: type[SettingsT]) -> SettingsT:
        return model.model_validate(self._host.config.settings, from_attributes=True)

    def credential(self, variable: str) -> str:
        return self._host.config.environment.get(variable, "").strip()

    def shared(self, kind: type[T]) -> T:
        return self._host.shared(kind)

    def progress(self, text: str) -> None:
        self._progress(text)

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        self._host.keep_running(work)
