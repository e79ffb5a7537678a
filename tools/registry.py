"""Every tool by name, with the two tools through which a model reaches those that its prompt leaves out."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from .contract import ToolContext, ToolError, ToolResult
from .definition import BoundCall, Tool, tool

MAX_FOUND = 5
MAX_LISTED = 12
MAX_QUERY_CHARACTERS = 500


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
            raise ToolError(f"There is no tool called {name[:80]!r}. The tools are: {self._listing(name[:80])}.")
        return self._tools[name]

    def bind(self, name: str, arguments: Mapping[str, Any]) -> BoundCall:
        return self[name].bind(arguments)

    def search(self, query: str) -> list[Tool]:
        """A word counts for more the fewer tools have it, and twice in a tool's name."""
        wanted = _stems(query[:MAX_QUERY_CHARACTERS])
        hits = {each.name: wanted & _stems(f"{each.namespace} {each.name} {each.description}") for each in self}
        spread = Counter(word for words in hits.values() for word in words)
        scores = {name: sum((1 + (word in _stems(name))) / spread[word] for word in hits[name]) for name in hits}
        return sorted((each for each in self if scores[each.name]), key=lambda each: -scores[each.name])[:MAX_FOUND]

    def _listing(self, missed: str) -> str:
        """The first tools and those of a like name, so that the error is short however many there are."""
        names = list(self._tools)
        listed = dict.fromkeys([*names[:MAX_LISTED], *get_close_matches(missed, names, 3), "find_tools", "use_tool"])
        more = f", and {len(names) - len(listed)} more that find_tools finds" if len(names) > len(listed) else ""
        return ", ".join(listed) + more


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
