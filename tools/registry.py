"""Every tool by name, with the two tools through which a model reaches those that its prompt leaves out."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .contract import ToolContext, ToolError, ToolResult
from .definition import BoundCall, Tool, tool

MAX_FOUND = 5


class Registry:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        for each in (*tools, *_gateway(self)):
            if each.name in self._tools:
                raise ValueError(f"Two tools are called {each.name}.")
            self._tools[each.name] = each

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __getitem__(self, name: str) -> Tool:
        if name not in self._tools:
            raise ToolError(f"There is no tool called {name[:80]!r}. The tools are: {', '.join(self._tools)}.")
        return self._tools[name]

    def bind(self, name: str, arguments: Mapping[str, Any]) -> BoundCall:
        return self[name].bind(arguments)

    def search(self, query: str) -> list[Tool]:
        wanted = _stems(query)
        scores = {each.name: len(wanted & _stems(f"{each.namespace} {each.name} {each.description}")) for each in self}
        return sorted((each for each in self if scores[each.name]), key=lambda each: -scores[each.name])[:MAX_FOUND]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text.lower())}


def _gateway(registry: Registry) -> tuple[Tool, Tool]:
    @tool(namespace="core", intents=lambda: ())
    async def find_tools(context: ToolContext, query: str) -> ToolResult:
        """Find more tools by keyword."""
        found = registry.search(query)
        lines = [f"{each.name}: {each.description} {json.dumps(each.parameters)}" for each in found]
        return ToolResult("\n".join(lines) or "No tool matches.", data=[each.name for each in found])

    @tool(
        namespace="core",
        intents=lambda name, arguments: registry.bind(name, arguments).intents,
        preview=lambda context, name, arguments: registry.bind(name, arguments).describe(context),
    )
    async def use_tool(context: ToolContext, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool that find_tools found."""
        return await registry.bind(name, arguments).run(context)

    return find_tools, use_tool
