"""The host that tools run in."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from ..tools import Preview, Tool, ToolError, ToolResult
from ..tools.builtin import BUILTIN_TOOLS
from ..tools.contract import SettingsT
from ..tools.definition import BoundCall
from ..tools.registry import Registry
from ..tools.text import clip
from .config import Config
from .gate.boundary import Boundary
from .ledger.tools import LEDGER_TOOLS
from .messages import ToolSpec
from .providers.catalog import secrets_of

MAX_OUTPUT_CHARACTERS = 30_000

# What a prompt lists. Every other tool is reached through the last two.
OFFERED = (*(each.name for each in (*BUILTIN_TOOLS, *LEDGER_TOOLS)), "find_tools", "use_tool")


class Toolbox:
    def __init__(self, config: Config, extra: Iterable[Tool] = ()) -> None:
        self.config = config
        self.registry = Registry([*BUILTIN_TOOLS, *LEDGER_TOOLS, *extra])
        self.boundary = Boundary(config)
        self.output_limit = MAX_OUTPUT_CHARACTERS
        hidden = secrets_of(config)
        self.environment = {name: value for name, value in config.environment.items() if name not in hidden}
        self._scratch: Path | None = None
        self._numbers = count(1)
        self._jobs: set[asyncio.Task[None]] = set()

    def offered(self) -> list[ToolSpec]:
        tools = (self.registry[name] for name in OFFERED)
        return [ToolSpec(name=each.name, description=each.description, parameters=each.parameters) for each in tools]

    def fit_to(self, window: int) -> None:
        """One result may fill about a quarter of the window, at four characters a token."""
        self.output_limit = min(window or MAX_OUTPUT_CHARACTERS, MAX_OUTPUT_CHARACTERS)

    async def preview(self, call: BoundCall) -> Preview:
        """Raises ToolError if the call could not succeed."""
        try:
            return await call.preview(_Context(self, lambda _: None))
        except Exception as error:
            raise ToolError(self._explain(error)) from error

    async def run(self, call: BoundCall, progress: Callable[[str], None] = lambda _: None) -> ToolResult:
        """A tool's failure, however it comes about, is a result."""
        try:
            result = await call.run(_Context(self, progress))
            return replace(result, output=clip(result.output, self.output_limit) or "[No output.]")
        except Exception as error:
            return ToolResult(self._explain(error), ok=False)

    def scratch_file(self, stem: str) -> Path:
        if self._scratch is None:
            self._scratch = Path(tempfile.mkdtemp(prefix="aries-")).resolve()
            self.boundary.let_read(self._scratch)
        path = self._scratch / f"{stem}-{next(self._numbers)}.txt"
        path.touch(0o600)
        return path

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)

    async def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        if self._scratch:
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, OSError) and error.strerror:
            name = str(error.filename or "").removeprefix(f"{self.config.project}/")
            return f"{error.strerror}: {name}" if name else error.strerror
        text = str(error) if isinstance(error, ToolError) else f"The tool failed: {type(error).__name__}: {error}"
        return clip(text, self.output_limit)


@dataclass(frozen=True)
class _Context:
    _host: Toolbox
    _progress: Callable[[str], None]

    @property
    def project(self) -> Path:
        return self._host.config.project

    @property
    def environment(self) -> Mapping[str, str]:
        return self._host.environment

    @property
    def output_limit(self) -> int:
        return self._host.output_limit

    def resolve(self, path: str, *, write: bool = False) -> Path:
        return self._host.boundary.resolve(path, write=write)

    def scratch_file(self, stem: str) -> Path:
        return self._host.scratch_file(stem)

    def settings(self, model: type[SettingsT]) -> SettingsT:
        return model.model_validate(self._host.config.settings, from_attributes=True)

    def progress(self, text: str) -> None:
        self._progress(text)

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        self._host.keep_running(work)
