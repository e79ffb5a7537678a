"""The host that tools run in."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..tools import Evidence, Preview, Run, Tool, ToolError, ToolResult
from ..tools.builtin import BUILTIN_TOOLS
from ..tools.code.walk import relative_name
from ..tools.contract import SettingsT, Unconfined
from ..tools.definition import BoundCall
from ..tools.registry import Registry
from ..tools.shell.sandbox import Policy, Sandbox
from ..tools.text import clip
from .config import Config
from .config.home import PROJECT_FILE
from .context.repomap import RepoMap
from .gate.boundary import Boundary
from .gate.gate import check_command
from .gate.steps import read_command
from .ledger.tools import LEDGER_TOOLS
from .messages import ToolSpec
from .providers.catalog import secrets_of
from .redaction import Redactor
from .workspace.outputs import Outputs

MAX_OUTPUT_CHARACTERS = 30_000

# What a prompt lists. Every other tool is reached through the last two.
OFFERED = (*(each.name for each in (*BUILTIN_TOOLS, *LEDGER_TOOLS)), "find_tools", "use_tool")


class Toolbox:
    def __init__(self, config: Config, extra: Iterable[Tool] = ()) -> None:
        self.config = config
        self.registry = Registry([*BUILTIN_TOOLS, *LEDGER_TOOLS, *extra])
        self.boundary = Boundary(config)
        self.output_limit = MAX_OUTPUT_CHARACTERS
        # The digests of the files that the model has read or written, by name.
        self.seen: Mapping[str, str] = {}
        # Whether every command has the network, as in yolo mode.
        self.online = False
        hidden = secrets_of(config)
        self.environment = {name: value for name, value in config.environment.items() if name not in hidden}
        self.outputs = Outputs(config, Redactor(hidden))
        self.boundary.let_read(self.outputs.folder)
        self.sandbox = Sandbox(self._sandbox_policy())
        self.repo_map = RepoMap(config)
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
            await self._check_commands(call)
            result = await call.run(_Context(self, progress))
        except Exception as error:
            return ToolResult(self._explain(error), ok=False)
        if len(result.output) <= self.output_limit:
            return replace(result, output=result.output or "[No output.]")
        inline = clip(result.output, self.output_limit - 300)
        try:
            path = await self.outputs.save(result.output)
        except OSError as error:
            return replace(result, output=f"{inline}\n[The rest could not be saved: {error.strerror}.]")
        saved = Evidence(kind="output", target=str(path))
        output = f"{inline}\n[The whole output is in {path}\nRead or search that file before you finish.]"
        return replace(result, output=output, evidence=[*result.evidence, saved])

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)

    async def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        await self.repo_map.close()
        await self.sandbox.close()

    async def _check_commands(self, call: BoundCall) -> None:
        """Hard denials once more: files may have changed since the gate looked, and not every call passes it."""
        intents = await asyncio.to_thread(lambda: call.intents)
        for command in (intent.command for intent in intents if isinstance(intent, Run)):
            confined = (await self.sandbox.status()).active and Unconfined() not in intents
            reading = await asyncio.to_thread(read_command, command)
            try:
                await asyncio.to_thread(check_command, reading, self.boundary, confined, self.config.granted_secrets)
            except ToolError as error:
                raise ToolError(f"Denied: {error}") from None

    def _sandbox_policy(self) -> Policy:
        config, grants = self.config, self.config.settings.sandbox
        opened = tuple(map(config.locate, config.settings.allow_paths))
        return Policy(
            project=config.project,
            user_folder=config.user_folder,
            environment=self.environment,
            enabled=grants.enabled,
            writable=(config.project, *opened) if config.has_project else (),
            readable=(self.outputs.folder, *opened),
            guarded=(config.project / PROJECT_FILE,),
            hidden=(config.home.config_folder, config.home.data_folder),
            ports=grants.ports,
            sockets=tuple(map(config.locate, grants.sockets)),
            secrets=tuple(config.granted_secrets),
        )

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

    @property
    def sandbox(self) -> Sandbox:
        return self._host.sandbox

    @property
    def online(self) -> bool:
        return self._host.online

    def resolve(self, path: str, *, write: bool = False) -> Path:
        return self._host.boundary.resolve(path, write=write)

    def last_seen(self, path: Path) -> str | None:
        return self._host.seen.get(relative_name(path, self.project))

    async def save_output(self, text: str, path: Path | None = None) -> Path:
        return await self._host.outputs.save(text, path)

    def settings(self, model: type[SettingsT]) -> SettingsT:
        return model.model_validate(self._host.config.settings, from_attributes=True)

    def progress(self, text: str) -> None:
        self._progress(text)

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        self._host.keep_running(work)
