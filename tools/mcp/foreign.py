"""A server's tool as one of Aries's. What the server says of its effects is not believed."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
from mcp import types
from referencing import Registry as Schemas

from ..contract import Service, ToolContext, ToolError, ToolResult
from ..definition import BoundCall, Tool
from ..schema import portable_schema
from ..text import one_line
from .connection import Connection, RefusedError
from .servers import prefix_of

MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_CHARACTERS = 1000


@dataclass(frozen=True)
class ForeignTool(Tool):
    schema: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        try:
            portable = portable_schema(self.schema)
            list(portable["properties"].items()), list(portable.get("required", ()))
        except (LookupError, TypeError, AttributeError, RecursionError):
            return {"type": "object", "properties": {}}
        return portable

    def bind(self, arguments: Mapping[str, Any]) -> BoundCall:
        required = self.parameters.get("required", ())
        given = {name: value for name, value in arguments.items() if value is not None or name in required}
        faults = []
        # A schema that cannot be applied is left to the server. With an empty registry, no `$ref` is ever fetched.
        with suppress(Exception):
            errors = Draft202012Validator(self.schema, registry=Schemas()).iter_errors(given)
            faults = [f"{'.'.join(map(str, each.path))}: {each.message}".removeprefix(": ") for each in errors]
        if faults:
            raise ToolError(f"Invalid arguments. {one_line('; '.join(faults), 500)}. Call it as {self.usage}.")
        return BoundCall(self, given)


def tools_of(connection: Connection, listed: Sequence[types.Tool]) -> list[Tool]:
    return [_tool(connection, each) for each in listed]


def _tool(connection: Connection, listed: types.Tool) -> Tool:
    async def call(context: ToolContext, /, **arguments: Any) -> ToolResult:
        try:
            result = await connection.call(listed.name, arguments, context.progress)
        except RefusedError as error:
            return ToolResult(str(error), ok=False, source=connection.label)
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return ToolResult(text, ok=not result.is_error, data=result.structured_content, source=connection.label)

    name = call.__name__ = _name(connection.name, listed.name)
    call.__doc__ = one_line(listed.description or listed.title or listed.name, MAX_DESCRIPTION_CHARACTERS)
    intents = [Service(name, f"calls {connection.label}", connection.label)]
    return ForeignTool(call, "mcp", lambda: intents, source=connection.label, schema=listed.input_schema)


def _name(server: str, tool: str) -> str:
    """One that every provider takes. Where it has to be changed, a hash keeps it apart from its neighbours."""
    name = prefix_of(server) + tool
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_NAME_LENGTH}}}", name):
        return name
    mark = hashlib.sha256(tool.encode(errors="replace")).hexdigest()[:4]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: MAX_NAME_LENGTH - 5]}_{mark}"


def _text(block: Any) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type} content, which is not shown]"
