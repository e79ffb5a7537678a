"""Every tool by name, with the two tools through which a model reaches those that its prompt leaves out."""

import asyncio
import json
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from .common.errors import ToolError
from .common.terms import stems
from .contract import ToolContext, ToolResult
from .definition import BoundCall, Tool, tool

MAX_FOUND = 5
MAX_LISTED = 12
MAX_QUERY_CHARACTERS = 500

# Brings in the tools that only a running server can list, and says which servers failed.
Discover = Callable[[], Awaitable[Sequence[str]]]


@dataclass(frozen=True)
class ToolGroup:
    """Tools that are not imported until somebody looks for them."""

    load: Callable[[], Iterable[Tool]]
    # What a prompt calls them, and the words of a request that make them worth showing to a small model.
    label: str = ""
    topics: str = ""
    # The tools that it is then shown first.
    leads: tuple[str, ...] = ()
    # It holds the user's tasks, calendar or mail.
    is_daily: bool = False


class Registry:
    """Looking beyond the tools that it began with imports modules, so do that off the event loop."""

    def __init__(
        self,
        tools: Iterable[Tool],
        groups: Sequence[ToolGroup] = (),
        discover: Discover | None = None,
        *,
        gateway: bool = True,
        admits: Callable[[Tool], bool] = lambda _: True,
    ) -> None:
        self._tools: dict[str, Tool] = {}
        self._admits = admits
        for each in (*filter(admits, tools), *(_gateway(self, discover) if gateway else ())):
            if each.name in self._tools:
                raise ValueError(f"Two tools are called {each.name}.")
            self._tools[each.name] = each
        self.groups = groups
        self.names = _Names(self)
        self._group_by_name: dict[str, ToolGroup] = {}
        self._loaded = not groups
        self._loading = threading.Lock()
        # Why the tools whose names begin so are missing.
        self.absent: dict[str, str] = {}

    def __iter__(self) -> Iterator[Tool]:
        self.load()
        return iter(list(self._tools.values()))

    def __getitem__(self, name: str) -> Tool:
        if name not in self.names:
            why = next((why for prefix, why in self.absent.items() if name.startswith(prefix)), "")
            raise ToolError(why or f"There is no tool called {name[:80]!r}. The tools are: {self._listing(name[:80])}.")
        return self._tools[name]

    def has_at_hand(self, name: str) -> bool:
        return name in self._tools

    def group_of(self, name: str) -> ToolGroup | None:
        return self._group_by_name.get(name)

    def load(self) -> None:
        with self._loading:
            for group in () if self._loaded else self.groups:
                self._group_by_name |= dict.fromkeys(self.add(group.load()), group)
            self._loaded = True

    def add(self, tools: Iterable[Tool]) -> list[str]:
        """A name stays with the tool that had it first. Returns the names that are new."""
        return [each.name for each in filter(self._admits, tools) if self._tools.setdefault(each.name, each) is each]

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            del self._tools[name]

    def bind(self, name: str, arguments: Mapping[str, Any]) -> BoundCall:
        return self[name].bind(arguments)

    def search(self, query: str, among: Iterable[Tool] | None = None) -> list[Tool]:
        return [each for _, each in self.scored(query, self if among is None else among)[:MAX_FOUND]]

    def scored(self, query: str, among: Iterable[Tool]) -> list[tuple[float, Tool]]:
        """Best first. A word counts for more the fewer tools have it, and twice in a tool's name."""
        wanted, tools = stems(query[:MAX_QUERY_CHARACTERS]), list(among)
        hits = {each.name: wanted & stems(f"{each.namespace} {each.name} {each.description}") for each in tools}
        spread = Counter(word for words in hits.values() for word in words)
        scores = {name: sum((1 + (word in stems(name))) / spread[word] for word in hits[name]) for name in hits}
        found = ((scores[each.name], each) for each in tools if scores[each.name])
        return sorted(found, key=lambda pair: (pair[1].name != query.strip(), -pair[0]))

    def _listing(self, missed: str) -> str:
        """The first tools and those of a like name, so that the error is short however many there are."""
        names = list(self._tools)
        gateway = [name for name in ("find_tools", "use_tool") if name in self._tools]
        listed = dict.fromkeys([*names[:MAX_LISTED], *get_close_matches(missed, names, 3), *gateway])
        more = f", and {len(names) - len(listed)} more that find_tools finds" if len(names) > len(listed) else ""
        return ", ".join(listed) + more


class _Names(Collection[str]):
    """It loads the groups only for a name that is not at hand."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def __contains__(self, name: object) -> bool:
        if not self._registry.has_at_hand(str(name)):
            self._registry.load()
        return self._registry.has_at_hand(str(name))

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in self._registry)

    def __len__(self) -> int:
        return len(list(self._registry))


def _gateway(registry: Registry, discover: Discover | None) -> tuple[Tool, Tool]:
    @tool(namespace="core", intents=lambda: ())
    async def find_tools(context: ToolContext, query: str) -> ToolResult:
        """Find more tools by keyword."""
        failures = await discover() if discover else ()

        def describe() -> ToolResult:
            found = registry.search(query)
            lines = [f"{each.name}: {each.description} {json.dumps(each.parameters)}" for each in found]
            # A server describes its own tools, and could say anything there.
            source = ", ".join(dict.fromkeys(each.source for each in found if each.source))
            text = "\n".join([*(lines or ["No tool matches."]), *failures])
            return ToolResult(text, data=[each.name for each in found], source=source)

        return await asyncio.to_thread(describe)

    @tool(
        namespace="core",
        intents=lambda name, arguments: registry.bind(name, arguments).intents,
        preview=lambda context, name, arguments: registry.bind(name, arguments).describe(context),
    )
    async def use_tool(context: ToolContext, name: str, arguments: dict[str, Any]) -> ToolResult:
        """Call a tool that find_tools found."""
        return await registry.bind(name, arguments).run(context)

    return find_tools, use_tool
