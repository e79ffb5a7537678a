"""The host that tools run in."""

import asyncio
import copy
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...tools import Evidence, Preview, Run, Tool, ToolError, ToolResult
from ...tools.builtin import BUILTIN_TOOLS, TOOL_GROUPS
from ...tools.code.walk import relative_name
from ...tools.common.addresses import Route, Target, route_to
from ...tools.common.text import clip
from ...tools.common.untrusted import marked
from ...tools.contract import SettingsT, Unconfined
from ...tools.definition import BoundCall
from ...tools.mcp.servers import Servers
from ...tools.mcp.variables import secrets_in
from ...tools.registry import Registry, ToolGroup
from ...tools.sandbox import Sandbox
from ..config import Config
from ..gate.boundary import Boundary
from ..gate.gate import check_command
from ..gate.sandbox_policy import sandbox_policy
from ..gate.steps import read_command
from ..ledger.tools import LEDGER_TOOLS
from ..messages import ToolSpec
from ..providers.catalog import secrets_of
from ..redaction import Redactor
from ..repomap import RepoMap
from ..store.records import Records
from ..workspace.outputs import Outputs
from .skills import Skills, skill_tool

if TYPE_CHECKING:
    from sqlalchemy import Connection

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


MAX_OUTPUT_CHARACTERS = 30_000

# What a prompt lists. Every other tool is reached through the last two.
OFFERED = (*(each.name for each in (*BUILTIN_TOOLS, *LEDGER_TOOLS)), "find_tools", "use_tool")


class Toolbox:
    def __init__(self, config: Config, extra: Iterable[Tool] = (), shelves: Sequence[ToolGroup] = ()) -> None:
        self.config = config
        # What is wrong with plug-ins, skills and servers, and how much of that has been told.
        self._warnings: list[str] = []
        self._warned: set[str] = set()
        self._skills = Skills(config.main, self._warnings)
        self.servers = Servers(
            config.settings.mcp, config.project, config.home.data_folder, config.environment, self._warnings.append
        )
        # Plug-ins come first, so that a tool which Aries gains later never displaces the user's own.
        shelves = [ToolGroup(self._plugins), *TOOL_GROUPS, *shelves, ToolGroup(self._skill_tools)]
        self.registry = Registry([*BUILTIN_TOOLS, *LEDGER_TOOLS, *extra], shelves, self.discover, admits=config.admits)
        self._offered: Sequence[str] = list(filter(self.registry.has_at_hand, OFFERED))
        self._shared: dict[type, Any] = {}
        self.boundary = Boundary(config)
        self.output_limit = MAX_OUTPUT_CHARACTERS
        # The digests of the files that the model has read or written, by name.
        self.seen: Mapping[str, str] = {}
        # Whether every command has the network, as in yolo mode.
        self.online = False
        self.redactor = Redactor(secrets_of(config) | secrets_in(config.settings.mcp.values(), config.environment))
        self.outputs = Outputs(config, self.redactor)
        self.boundary.let_read(self.outputs.may_read)
        self.boundary.let_read(lambda path: path.is_relative_to(self._skills.home_folder))
        policy = replace(sandbox_policy(config), outputs=self.outputs.own_folder)
        self.environment = policy.environment
        self.sandbox = Sandbox(policy)
        self.repo_map, self.records = RepoMap(config), Records(config)
        self.jobs: set[asyncio.Task[None]] = set()

    def scoped(self, config: Config, tools: Sequence[Tool]) -> "Toolbox":
        """The same host with only these tools, and no way to find others. It needs no closing."""
        scope = copy.copy(self)
        scope.config, scope.registry, scope.seen = config, Registry(tools, gateway=False), {}
        scope._offered = [each.name for each in tools]
        scope.servers = Servers({}, config.project, config.home.data_folder, {})
        return scope

    def offer(self, tools: Sequence[Tool]) -> None:
        """List these in the prompt too. Only before the first request."""
        self._offered = [*self._offered, *self.registry.add(tools)]

    @property
    def catalogue(self) -> str:
        """A sentence on what `find_tools` would find."""
        labels = [shelf.label for shelf in self.registry.shelves if shelf.label]
        return f"find_tools has more: {', '.join([*labels, *self.config.settings.mcp])}." if labels else ""

    async def skill_listing(self, window: int) -> str:
        return await asyncio.to_thread(self._skills.listing, window) if self.registry.shelves else ""

    async def discover(self, text: str | None = None) -> Sequence[str]:
        """Start the servers whose tools `text` names, or all of them. Returns why some did not start."""
        return await self.servers.discover(self.registry, None if text is None else self.servers.named_in(text))

    async def bind(self, name: str, arguments: Mapping[str, Any]) -> BoundCall:
        """Raises ToolError if there is no such tool, or the arguments do not fit it."""
        await self.discover(name)
        if not self.registry.has_at_hand(name):
            await asyncio.to_thread(self.registry.load)
        bound = self.registry.bind(name, arguments)
        return await self.bind(**bound.arguments) if name == "use_tool" else bound

    async def prepare(self, call: BoundCall) -> BoundCall:
        """With its intents known. Raises ToolError if it could not succeed."""
        try:
            call = await call.prepared(CallContext(self))
            call.intents  # noqa: B018 - They are kept, and a tool's hook may refuse the arguments.
        except (Exception, SystemExit) as error:
            raise ToolError(self._explain(error)) from error
        return call

    def take_warnings(self) -> list[str]:
        new = [each for each in dict.fromkeys(self._warnings) if each not in self._warned]
        self._warned.update(new)
        return new

    def shared(self, kind: type[T]) -> T:
        instance: T = self._shared[kind] if kind in self._shared else self._shared.setdefault(kind, kind())
        return instance

    def offered(self) -> list[ToolSpec]:
        tools = (self.registry[name] for name in self._offered)
        return [ToolSpec(name=each.name, description=each.description, parameters=each.parameters) for each in tools]

    def fit_to(self, window: int) -> None:
        """One result may fill about a quarter of the window, at four characters a token."""
        self.output_limit = min(window or MAX_OUTPUT_CHARACTERS, MAX_OUTPUT_CHARACTERS)

    async def preview(self, call: BoundCall) -> Preview:
        """Raises ToolError if the call could not succeed."""
        try:
            return await call.preview(CallContext(self))
        except (Exception, SystemExit) as error:
            raise ToolError(self._explain(error)) from error

    async def run(
        self,
        call: BoundCall,
        progress: Callable[[str], None] = lambda _: None,
        admit: Callable[[Target], Route] = route_to,
        call_id: str = "",
    ) -> ToolResult:
        """A tool's failure, however it comes about, is a result."""
        try:
            await self._check_commands(call)
            result = await call.run(CallContext(self, progress, admit, call_id))
            if not isinstance(result, ToolResult) or not isinstance(result.output, str):
                raise TypeError("it must return a ToolResult with a string as its output")
        except (Exception, SystemExit) as error:
            return ToolResult(self._explain(error), ok=False)
        result = await self._fitted(result)
        text = marked(result.output, result.source) if result.source and result.output.strip() else result.output
        return replace(result, output="\n".join(filter(None, [text, result.note])) or "[No output.]", note="")

    async def _fitted(self, result: ToolResult) -> ToolResult:
        if len(result.output) <= self.output_limit:
            return result
        masked = await asyncio.to_thread(self.redactor.text, result.output)  # A cut could split a secret.
        evidence, inline = list(result.evidence), clip(masked, self.output_limit - 300)
        try:
            path = await self.outputs.save(result.output)
            evidence.append(Evidence(kind="output", target=str(path)))
            rest = f"[The whole output is in {path}\nRead or search that file before you finish.]"
        except OSError as error:
            rest = f"[The rest could not be saved: {error.strerror}.]"
        return replace(result, output=inline, evidence=evidence, note=f"{result.note}\n{rest}".lstrip())

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(work)
        self.jobs.add(job)
        job.add_done_callback(self.jobs.discard)

    async def close(self) -> None:
        for job in self.jobs:
            job.cancel()
        await asyncio.gather(*self.jobs, return_exceptions=True)
        await self.servers.close()
        await self.records.close()
        await self.repo_map.close()
        await self.sandbox.close()

    def _plugins(self) -> Iterable[Tool]:
        from .plugins import plugin_tools

        return plugin_tools(self.config.main, self.registry.has_at_hand, self._warnings)

    def _skill_tools(self) -> Iterable[Tool]:
        return [skill_tool(self._skills, self.config.user_folder)] if self._skills.all() else []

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

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, OSError) and error.strerror:
            name = str(error.filename or "").removeprefix(f"{self.config.project}/")
            return f"{error.strerror}: {name}" if name else error.strerror
        text = str(error) if isinstance(error, ToolError) else f"The tool failed: {type(error).__name__}: {error}"
        return clip(text, self.output_limit)
