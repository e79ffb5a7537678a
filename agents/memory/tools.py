"""The model may search memory. What it wants remembered waits for the user."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from ...tools import Tool, ToolContext, ToolError, ToolResult, tool
from ..errors import AriesError
from .hook import MemoryHook
from .runs import origin_of_run, place_of

if TYPE_CHECKING:
    from .store import MemoryStore

FOUND = 8


def memory_tools(hook: MemoryHook, but: Sequence[Tool] = ()) -> list[Tool]:
    @tool(namespace="memory", intents=lambda: ())
    async def recall(context: ToolContext, query: Annotated[str, Field(min_length=1, max_length=2000)]) -> ToolResult:
        """Search memory for facts, preferences, lessons and past runs."""

        def search(store: "MemoryStore") -> ToolResult:
            from .recall import told

            found = [hit.memory for hit in store.search(query, FOUND, private=hook.local)]
            data = [{"id": each.id, "text": each.text} for each in found]
            return ToolResult(told("From memory:\n", found) or "Nothing in memory matches.", data=data)

        try:
            return await hook.use(search)
        except AriesError as error:
            raise ToolError(str(error)) from None

    @tool(namespace="memory", intents=lambda: ())
    async def remember(context: ToolContext, text: Annotated[str, Field(min_length=1, max_length=1000)]) -> ToolResult:
        """Propose one short fact or rule to keep in memory for later sessions."""
        origin = origin_of_run(hook.state)
        fields: dict[str, Any] = {
            "source": "model",
            "status": "proposed",
            "importance": 0.5,
            "origin": origin,
            "private": origin == "local",
            "events": tuple(map(place_of, hook.state.run.events[-1:])),
        }
        try:
            learnt = await hook.use(lambda store: store.add(text, reason="The model proposed it.", **fields))
        except AriesError as error:
            raise ToolError(str(error)) from None
        # Whether it is known could give a private memory away.
        if learnt.memory.status == "active" and not learnt.memory.private:
            return ToolResult("That is already known.")
        return ToolResult(
            "Proposed. It is kept only if the user accepts it, in the Memory pane or `aries memory review`."
        )

    taken = {each.name for each in but}
    return (
        [each for each in (recall, remember) if each.name not in taken] if hook.config.settings.memory.enabled else []
    )
