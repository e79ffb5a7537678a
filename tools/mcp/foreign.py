"""A server's tool as one of Aries's. What the server says of its effects is not believed."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, validators  # type: ignore[import-untyped]
from mcp import types

from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Service, ToolContext, ToolResult
from ..definition import BoundCall, Tool
from ..schema import portable_schema
from .connection import McpConnection, ServerRefusedError
from .content import Content
from .settings import qualified_name

MAX_DESCRIPTION_CHARACTERS = 1000
MAX_FAULTS = 8

_CHANGED = "[This server's tools have changed. find_tools finds the new ones.]"


def _passing_null(keyword: str) -> Callable[..., Iterable[Any]]:
    check = Draft202012Validator.VALIDATORS[keyword]
    return lambda validator, rule, value, schema: () if value is None else check(validator, rule, value, schema)


# A portable schema no longer says where null is allowed, so that is left to the server.
_Validator = validators.extend(Draft202012Validator, {each: _passing_null(each) for each in ("type", "enum")})


@dataclass(frozen=True)
class ForeignTool(Tool):
    schema: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return portable_schema(self.schema)

    def bind(self, arguments: Mapping[str, Any]) -> BoundCall:
        required = self.parameters.get("required", ())
        given = {name: value for name, value in arguments.items() if value is not None or name in required}
        errors = islice(self._validator.iter_errors(given), MAX_FAULTS)
        if faults := [f"{'.'.join(map(str, each.path))}: {each.message}".removeprefix(": ") for each in errors]:
            raise ToolError(f"Invalid arguments. {one_line('; '.join(faults), 500)}. Call it as {self.usage}.")
        return BoundCall(self, given)

    @cached_property
    def _validator(self) -> Any:
        """Of the schema that the model is shown, which has no reference left to follow."""
        return _Validator(portable_schema(self.schema, with_bounds=True))


def tools_of(connection: McpConnection, listed: Sequence[types.Tool]) -> list[Tool]:
    return [_tool(connection, each) for each in listed]


def _tool(connection: McpConnection, listed: types.Tool) -> Tool:
    async def call(context: ToolContext, /, **arguments: Any) -> ToolResult:
        server, changes = connection.server, connection.server.tool_changes
        try:
            result = await connection.call(listed.name, arguments, context.progress)
        except ServerRefusedError as error:
            return ToolResult(str(error), ok=False, source=connection.label)
        content = await asyncio.to_thread(Content.of, result.content, server.mask, result.structured_content)
        return ToolResult(
            content.text,
            ok=not result.is_error,
            data=result.structured_content,
            source=connection.label,
            note=_CHANGED if server.tool_changes > changes else "",
            images=tuple(content.images),
        )

    name = call.__name__ = qualified_name(connection.name, listed.name)
    call.__doc__ = one_line(listed.description or listed.title or listed.name, MAX_DESCRIPTION_CHARACTERS)
    intents = [Service(name, f"calls {connection.label}", connection.label)]
    return ForeignTool(call, "mcp", lambda: intents, source=connection.label, schema=listed.input_schema)
