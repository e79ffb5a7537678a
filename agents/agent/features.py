"""Joining memory, subagents, schedules, language servers and the inner state to a runtime. Each loads when needed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from ...tools import Tool
from ...tools.builtin import WEB_TOPICS
from ...tools.registry import ToolGroup
from .. import events as ev
from ..config import Config
from ..loop.model_selector import ModelSelector
from ..loop.runtime import Runtime
from ..memory.hook import MemoryHook
from ..memory.tools import memory_tools
from ..session.extensions import Hook, Hooks
from ..session.log import Log, Unstored
from ..toolbox.toolbox import Toolbox
from .edit_errors import EditErrors

if TYPE_CHECKING:
    from ..memory.dream.dreamer import Dream, Dreamer
    from ..memory.store import MemoryStore
    from ..store.sessions import Store


class AgentMemory(MemoryHook):
    """Memory with what it needs to dream: the stored sessions, a model, and the inner state's weights."""

    def __init__(
        self, store: "Store", selector: ModelSelector, log: Callable[[], Log] = Unstored, reports_to_cloud: bool = False
    ) -> None:
        super().__init__(
            selector.config, lambda: bool(selector.first and selector.first.local) and not reports_to_cloud
        )
        self._store = store
        self._selector = selector
        self._log = log

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, store: "Store") -> AsyncIterator["AgentMemory"]:
        """For a dream outside any session."""
        memory = cls(store, ModelSelector(config))
        try:
            yield memory
        finally:
            await memory._selector.close()
            await memory.close()

    async def dream(self) -> "Dream":
        dream = await (await self.use(self._dreamer)).dream()
        if self._log().state.run.status:
            await self._log().record(ev.Dreamt(learnt=len(dream.learnt)))
        return dream

    def _dreamer(self, memories: "MemoryStore") -> "Dreamer":
        from ..memory.dream.dreamer import Dreamer
        from ..mind.state import plasticity_at_ends

        return Dreamer(memories, self._store, partial(self._selector.choose, self._log().state), plasticity_at_ends)


def full_runtime(
    selector: ModelSelector,
    memory: MemoryHook,
    tools: Sequence[Tool] = (),
    listed: Sequence[Tool] = (),
    hooks: Sequence[Hook] = (),
    *,
    in_goal: bool = False,
) -> Runtime:
    """One of `tools` that has the name of a memory tool takes its place."""

    def subagents() -> Iterable[Tool]:
        from ..subagents.tools import subagent_tools

        return subagent_tools(runtime)

    def schedules() -> Iterable[Tool]:
        from ..scheduling.schedule_tools import schedule_tools

        return schedule_tools(runtime, in_goal=in_goal)

    groups = [
        ToolGroup(subagents, "subagents", WEB_TOPICS, ("research_deep_dive",)),
        ToolGroup(schedules, topics="cron briefing"),
    ]
    toolbox = Toolbox(selector.config, [*memory_tools(memory, but=tools), *tools], groups, listed)
    runtime = Runtime(selector.config, toolbox, selector, [memory, *hooks])
    if selector.config.settings.language_servers and selector.config.has_project:
        runtime.hooks = Hooks([runtime.hooks, EditErrors(toolbox, runtime.workspace)])
    return runtime


def runtime_for_user(config: Config) -> Runtime:
    """With every tool, for calls that the user makes outside any session. They may see their private memories."""
    memory = MemoryHook(config)
    memory.local = True
    return full_runtime(ModelSelector(config), memory)


def mind_hooks(selector: ModelSelector, store: "Store", compact: Callable[[], Awaitable[None]]) -> list[Hook]:
    wanted = selector.config.settings.mind
    if not (wanted.step_back or wanted.ask or wanted.compact):
        return []
    from ..mind.steering import Steering

    return [Steering(selector, store, compact)]
