"""The model may search memory. It may keep what the user has just said, and only propose all else."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
            return ToolResult(
                told("From memory, oldest first:\n", found, store.zone) or "Nothing in memory matches.", data=data
            )

        try:
            return await hook.use(search)
        except AriesError as error:
            raise ToolError(str(error)) from None

    @tool(namespace="memory", intents=lambda: ())
    async def remember(
        context: ToolContext,
        text: Annotated[str, Field(min_length=1, max_length=1000)],
        scope: Literal["project", "user"] = "project",
    ) -> ToolResult:
        """Keep one fact or rule for later sessions, in the user's exact words. Scope `user` holds in every folder."""
        from .consent import has_read_anything, said_by_user

        state, origin = hook.state, origin_of_run(hook.state)
        run = state.run.events if state.in_run else []
        has_read = bool(state.exposure.sources) or has_read_anything(run, state.history.messages)
        fields: dict[str, Any] = {"source": "model", "origin": origin, "private": origin == "local"}
        if said := said_by_user(text, run, strictly=has_read):
            fields |= {"events": (place_of(said[1]),)}
        else:
            fields |= {"status": "proposed", "reason": "The model proposed it.", "importance": 0.5}
            fields |= {"events": tuple(map(place_of, state.run.events[-1:]))}
        kept = said[0].bare if said else text
        try:
            learnt = await hook.use(lambda store: store.add(kept, everywhere=scope == "user", **fields))
        except AriesError as error:
            raise ToolError(str(error)) from None
        if said:
            return ToolResult(f"Remembered: {kept}")
        # Whether it is known could give a private memory away.
        if learnt.memory.status == "active" and not learnt.memory.private:
            return ToolResult("That is already known.")
        return ToolResult(
            "Only proposed, since it is not in the user's own words or came after outside text. It is kept if the "
            "user accepts it, in the Memory pane or `aries memory review`. If they have just said it, call again with "
            "their exact words, in their language."
        )

    taken = {each.name for each in but}
    return (
        [each for each in (recall, remember) if each.name not in taken] if hook.config.settings.memory.enabled else []
    )
