"""The `@tool` decorator: a typed async function becomes a validated, describable call."""

import asyncio
import inspect
import json
import posixpath
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from .common.errors import ToolError
from .contract import (
    Delegate,
    Fetch,
    Intent,
    Preview,
    Proposal,
    Read,
    Run,
    Service,
    ToolContext,
    ToolResult,
    Unknown,
    Write,
)
from .schema import portable_schema

ToolFunction = Callable[..., Awaitable[ToolResult]]
IntentsHook = Callable[..., Sequence[Intent]]
PreviewHook = Callable[..., Preview]


@dataclass(frozen=True)
class Tool:
    """An async function that a model can call. Its signature gives the schema of the arguments."""

    function: Callable[..., Awaitable[Any]]
    namespace: str
    intents: IntentsHook | None = None
    preview: PreviewHook | None = None
    # Who wrote its description, if that was somebody outside.
    source: str = ""
    # Its function only looks, and returns a Proposal.
    proposes: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return portable_schema(self._arguments.model_json_schema())

    @property
    def usage(self) -> str:
        required = self.parameters.get("required", [])
        names = (name if name in required else f"{name}?" for name in self.parameters["properties"])
        return f"{self.name}({', '.join(names)})"

    def bind(self, arguments: Mapping[str, Any]) -> "BoundCall":
        """Validate `arguments`, or raise a ToolError that says how to mend them."""
        optional = {field.alias for field in self._arguments.model_fields.values() if not field.is_required()}
        # Models often send null for an argument that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
        try:
            valid = self._arguments.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:8])
            raise ToolError(f"Invalid arguments. {faults}. Call it as {self.usage}.") from None
        return BoundCall(self, {key.removeprefix("arg_"): value for key, value in valid})

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in list(inspect.signature(self.function).parameters.items())[1:]:
            default = ... if parameter.default is parameter.empty else parameter.default
            # The prefix lets an argument be called `json` or `copy`, which BaseModel has taken.
            fields[f"arg_{name}"] = (hints[name], Field(default, alias=name))
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)


@dataclass(frozen=True)
class BoundCall:
    """A tool with valid arguments."""

    tool: Tool
    arguments: Mapping[str, Any]
    proposal: Proposal | None = None
    # Where its relative paths start, relative to the project.
    folder: str = ""
    # When it was made, which may be long before it is approved.
    called_at: float = field(default_factory=lambda: time.time())

    async def prepared(self, context: ToolContext) -> "BoundCall":
        """With its proposal, if its tool makes one."""
        if not self.tool.proposes or self.proposal:
            return self
        return replace(self, proposal=await self.tool.function(context, **self.arguments))

    @cached_property
    def intents(self) -> Sequence[Intent]:
        """Their paths start at the project."""
        if self.proposal:
            return list(map(self._completed, self.proposal.intents))
        hook = self.tool.intents
        return list(map(self._completed, hook(**_wanted_by(hook, self.arguments)) if hook else [Unknown()]))

    def _completed(self, intent: Intent) -> Intent:
        match intent:
            case Read() | Write():
                return replace(intent, path=from_project(self.folder, intent.path))
            case Run():
                return replace(intent, folder=self.folder)
            case Unknown(name=""):
                return Unknown(self.tool.name)
        return intent

    @property
    def only_reads(self) -> bool:
        return bool(self.intents) and all(
            isinstance(each, Read | Fetch) or (isinstance(each, Service) and not each.changes) for each in self.intents
        )

    @property
    def delegates(self) -> bool:
        return Delegate() in self.intents

    def describe(self, context: ToolContext) -> Preview:
        if self.proposal:
            return self.proposal.preview
        if hook := self.tool.preview:
            return hook(**_wanted_by(hook, {**self.arguments, "context": context}))
        return Preview(kind="text", text=json.dumps(self.arguments, indent=2, ensure_ascii=False, default=str))

    async def preview(self, context: ToolContext) -> Preview:
        return await asyncio.to_thread(self.describe, context)

    async def run(self, context: ToolContext) -> ToolResult:
        if proposal := (await self.prepared(context)).proposal:
            return await proposal.commit()
        result: ToolResult = await self.tool.function(context, **self.arguments)
        return result


def tool(
    *, namespace: str, intents: IntentsHook | None = None, preview: PreviewHook | None = None
) -> Callable[[ToolFunction], Tool]:
    """Turn `async def name(context, ...) -> ToolResult` into a tool, described by its docstring.

    `intents` and `preview` receive those of the tool's arguments that they name, and `preview` may also name
    `context`. A tool without `intents` has unknown effects, so it asks.
    """

    def define(function: ToolFunction) -> Tool:
        if not inspect.iscoroutinefunction(function) or not function.__doc__:
            raise TypeError(f"The tool {function.__name__} must be an async function with a docstring.")
        return Tool(function, namespace, intents, preview)

    return define


def proposing_tool(*, namespace: str) -> Callable[[Callable[..., Awaitable[Proposal]]], Tool]:
    """For a change whose intents and preview depend on what a server holds, such as a reply's recipients."""
    return lambda function: Tool(function, namespace, proposes=True)


def private_read(*, namespace: str) -> Callable[[ToolFunction], Tool]:
    """For a tool that only reads the user's own data. It does not ask, but a rule can forbid it."""
    return lambda function: Tool(
        function, namespace, lambda: [Service(function.__name__, f"reads the user's {namespace}", changes=False)]
    )


def from_project(folder: str, path: str) -> str:
    return path if path.startswith("~") else posixpath.join(folder, path)


def tools_in(*modules: ModuleType) -> list[Tool]:
    return [each for module in modules for each in vars(module).values() if isinstance(each, Tool)]


def _wanted_by(hook: Callable[..., object], available: Mapping[str, Any]) -> dict[str, Any]:
    return {name: available[name] for name in inspect.signature(hook).parameters}
