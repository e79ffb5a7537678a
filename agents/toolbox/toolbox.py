"""The tools that a model can call, and all that they run with."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...tools import Evidence, Preview, Run, Tool, ToolError, ToolResult
from ...tools.builtin import BUILTIN_TOOLS, TOOL_GROUPS
from ...tools.code.walk import relative_name
from ...tools.common.addresses import Route, Target, route_to
from ...tools.common.text import clip
from ...tools.common.untrusted import marked
from ...tools.contract import SettingsT, Unconfined
from ...tools.definition import BoundCall, from_project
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
from .hooks import UserHooks
from .skills import Skills, skill_tool

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")

MAX_OUTPUT_CHARACTERS = 30_000

# What a prompt lists. Every other tool is reached through the last two.
OFFERED = (*(tool.name for tool in (*BUILTIN_TOOLS, *LEDGER_TOOLS)), "find_tools", "use_tool")


class ToolHost:
    """What the calls of a session and of its subagents share."""

    def __init__(self, config: Config) -> None:
        # What is wrong with plug-ins, skills and servers, and how much of that has been told.
        self.warnings: list[str] = []
        self.warned: set[str] = set()
        self._shared: dict[type, Any] = {}
        # Whether every command has the network, as in yolo mode.
        self.online = False
        self.skills = Skills(config.main, self.warnings)
        self.redactor = Redactor(secrets_of(config) | secrets_in(config.settings.mcp.values(), config.environment))
        self.outputs = Outputs(config, self.redactor)
        self.boundary = Boundary(config)
        self.boundary.let_read(self.outputs.may_read)
        self.boundary.let_read(lambda path: path.is_relative_to(self.skills.home_folder))
        self.policy = replace(sandbox_policy(config), outputs=self.outputs.own_folder)
        self.sandbox = Sandbox(self.policy)
        self.hooks = UserHooks(config, self.policy.environment)
        self.repo_map = RepoMap(config)
        self.records = Records(config)
        self.jobs: set[asyncio.Task[None]] = set()

    def shared(self, kind: type[T]) -> T:
        instance: T = self._shared[kind] if kind in self._shared else self._shared.setdefault(kind, kind())
        return instance

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(work)
        self.jobs.add(job)
        job.add_done_callback(self.jobs.discard)


@dataclass(frozen=True)
class CallContext:
    """The ToolContext of one call."""

    _toolbox: "Toolbox"
    _subfolder: str = ""
    _progress: Callable[[str], None] = lambda _: None
    # Without a gate, only the hard denials apply.
    _admit: Callable[[Target], Route] = route_to
    call_id: str = ""
    drafts: dict[Path, Any] = field(default_factory=dict)
    called_at: float = field(default_factory=lambda: time.time())

    @property
    def project(self) -> Path:
        return self._toolbox.config.project

    @property
    def folder(self) -> Path:
        return self.project / self._subfolder

    @property
    def data_folder(self) -> Path:
        return self._toolbox.config.home.data_folder

    @property
    def environment(self) -> Mapping[str, str]:
        return self._toolbox.environment

    @property
    def output_limit(self) -> int:
        return self._toolbox.output_limit

    @property
    def sandbox(self) -> Sandbox:
        return self._toolbox.sandbox

    @property
    def online(self) -> bool:
        return self._toolbox.host.online

    def resolve(self, path: str, *, write: bool = False) -> Path:
        return self._toolbox.boundary.resolve(from_project(self._subfolder, path), write=write)

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self.folder) if path.is_relative_to(self.project) else str(path)

    def locate(self, name: str) -> Path:
        return self._toolbox.config.locate(name)

    async def transact(self, work: Callable[["Connection"], T]) -> T:
        return await self._toolbox.host.records.transact(work)

    async def admit(self, url: str) -> Route:
        return await asyncio.to_thread(self._admit, Target.of(url))

    def last_seen(self, path: Path) -> str | None:
        return self._toolbox.seen.get(relative_name(path, self.project))

    async def save_output(self, text: str, path: Path | None = None) -> Path:
        return await self._toolbox.host.outputs.save(text, path)

    def settings(self, model: type[SettingsT]) -> SettingsT:
        return model.model_validate(self._toolbox.config.settings, from_attributes=True)

    def credential(self, variable: str) -> str:
        return self._toolbox.config.environment.get(variable, "").strip()

    def shared(self, kind: type[T]) -> T:
        return self._toolbox.host.shared(kind)

    def progress(self, text: str) -> None:
        self._progress(text)

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        self._toolbox.host.keep_running(work)


class Toolbox:
    """Finds, validates and runs tools.

    `extra` tools are found by search, and `listed` ones stand in the prompt. With a `parent`, it runs on that one's
    host, has only the listed tools and no way to find others, and needs no closing.
    """

    def __init__(
        self,
        config: Config,
        extra: Iterable[Tool] = (),
        groups: Sequence[ToolGroup] = (),
        listed: Sequence[Tool] = (),
        parent: "Toolbox | None" = None,
    ) -> None:
        self.config = config
        self.host: ToolHost = parent.host if parent else ToolHost(config)
        self.boundary = self.host.boundary
        self.sandbox = self.host.sandbox
        self.environment = self.host.policy.environment
        self.output_limit: int = parent.output_limit if parent else MAX_OUTPUT_CHARACTERS
        # The digests of the files that the model has read or written, by name.
        self.seen: Mapping[str, str] = {}
        mcp = {} if parent else config.settings.mcp
        self.servers = Servers(
            mcp, config.settings_folder, config.home.data_folder, config.environment, self.host.warnings.append
        )
        self.registry = Registry([], gateway=False) if parent else self._whole_registry(extra, groups)
        self._offered = [*filter(self.registry.has_at_hand, OFFERED), *self.registry.add(listed)]

    @property
    def catalogue(self) -> str:
        """A sentence on what `find_tools` would find."""
        labels = [group.label for group in self.registry.groups if group.label]
        return f"find_tools has more: {', '.join([*labels, *self.config.settings.mcp])}." if labels else ""

    async def skill_listing(self, window: int) -> str:
        return await asyncio.to_thread(self.host.skills.listing, window) if self.registry.groups else ""

    async def discover(self, text: str | None = None) -> Sequence[str]:
        """Start the servers whose tools `text` names, or all of them. Returns why some did not start."""
        return await self.servers.discover(self.registry, None if text is None else self.servers.named_in(text))

    async def bind(self, name: str, arguments: Mapping[str, Any]) -> BoundCall:
        """Raises ToolError if there is no such tool, or the arguments do not fit it."""
        await self.discover(name)
        if not self.registry.has_at_hand(name):
            await asyncio.to_thread(self.registry.load)
        bound = self.registry.bind(name, arguments)
        if name == "use_tool":
            return await self.bind(**bound.arguments)
        return replace(bound, folder=self.config.subfolder)

    def lacks(self, name: str) -> bool:
        """Whether a name that has been looked for is no tool's, nor that of a server which is down."""
        return not (self.registry.has_at_hand(name) or name.startswith(tuple(self.registry.absent)))

    async def prepare(self, call: BoundCall) -> BoundCall:
        """With its intents known. Raises ToolError if it could not succeed."""
        try:
            call = await call.prepared(CallContext(self, call.folder, called_at=call.called_at))
            call.intents  # noqa: B018 - They are kept, and a tool's hook may refuse the arguments.
        except (Exception, SystemExit) as error:
            raise self._as_tool_error(error) from error
        return call

    def take_warnings(self) -> list[str]:
        new = [warning for warning in dict.fromkeys(self.host.warnings) if warning not in self.host.warned]
        self.host.warned.update(new)
        return new

    def offered(self) -> list[ToolSpec]:
        tools = (self.registry[name] for name in self._offered)
        return [ToolSpec(name=tool.name, description=tool.description, parameters=tool.parameters) for tool in tools]

    def fit_to(self, window: int) -> None:
        """One result may fill about a quarter of the window, at four characters a token."""
        self.output_limit = min(window or MAX_OUTPUT_CHARACTERS, MAX_OUTPUT_CHARACTERS)

    async def preview(self, call: BoundCall) -> Preview:
        """Raises ToolError if the call could not succeed."""
        try:
            return await call.preview(CallContext(self, call.folder, called_at=call.called_at))
        except (Exception, SystemExit) as error:
            raise self._as_tool_error(error) from error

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
            result = await call.run(CallContext(self, call.folder, progress, admit, call_id, called_at=call.called_at))
            if not isinstance(result, ToolResult) or not isinstance(result.output, str):
                raise TypeError("it must return a ToolResult with a string as its output")
        except (Exception, SystemExit) as error:
            failure = self._as_tool_error(error)
            return ToolResult(str(failure), ok=False, refusal=failure.refusal)
        result = await self._fitted(result)
        text = marked(result.output, result.source) if result.source and result.output.strip() else result.output
        return replace(result, output="\n".join(filter(None, [text, result.note])) or "[No output.]", note="")

    async def _fitted(self, result: ToolResult) -> ToolResult:
        if len(result.output) <= self.output_limit:
            return result
        masked = await asyncio.to_thread(self.host.redactor.text, result.output)  # A cut could split a secret.
        evidence, inline = list(result.evidence), clip(masked, self.output_limit - 300)
        try:
            path = await self.host.outputs.save(result.output)
            evidence.append(Evidence(kind="output", target=str(path)))
            rest = f"[The whole output is in {path}\nRead or search that file before you finish.]"
        except OSError as error:
            rest = f"[The rest could not be saved: {error.strerror}.]"
        return replace(result, output=inline, evidence=evidence, note=f"{result.note}\n{rest}".lstrip())

    async def close(self) -> None:
        for job in self.host.jobs:
            job.cancel()
        await asyncio.gather(*self.host.jobs, return_exceptions=True)
        for part in (self.servers, self.host.records, self.host.repo_map, self.sandbox):
            await part.close()

    def _whole_registry(self, extra: Iterable[Tool], groups: Sequence[ToolGroup]) -> Registry:
        # Plug-ins come first, so that a tool which Aries gains later never displaces the user's own.
        groups = [ToolGroup(self._plugins), *TOOL_GROUPS, *groups, ToolGroup(self._skill_tools)]
        return Registry([*BUILTIN_TOOLS, *LEDGER_TOOLS, *extra], groups, self.discover, admits=self.config.admits)

    def _plugins(self) -> Iterable[Tool]:
        from .plugins import plugin_tools

        return plugin_tools(self.config.main, self.registry.has_at_hand, self.host.warnings)

    def _skill_tools(self) -> Iterable[Tool]:
        return [skill_tool(self.host.skills, self.config.user_folder)] if self.host.skills.all() else []

    async def _check_commands(self, call: BoundCall) -> None:
        """Hard denials once more: files may have changed since the gate looked, and not every call passes it."""
        intents = await asyncio.to_thread(lambda: call.intents)
        for run in (intent for intent in intents if isinstance(intent, Run)):
            confined = (await self.sandbox.status()).active and Unconfined() not in intents
            reading = await asyncio.to_thread(read_command, run.command, run.folder)
            try:
                await asyncio.to_thread(check_command, reading, self.boundary, confined, self.config.granted_secrets)
            except ToolError as error:
                raise ToolError(f"Denied: {error}") from None

    def _as_tool_error(self, error: BaseException) -> ToolError:
        if isinstance(error, OSError) and error.strerror:
            name = str(error.filename or "").removeprefix(f"{self.config.project}/")
            return ToolError(f"{error.strerror}: {name}" if name else error.strerror)
        if not isinstance(error, ToolError):
            error = ToolError(f"The tool failed: {type(error).__name__}: {error}")
        failure = ToolError(clip(str(error), self.output_limit))
        failure.refusal = error.refusal
        return failure
