"""All that calls are made with. A session, its subagents and `aries tools call` share one."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from ...tools import Run, ToolError, ToolResult, Write
from ...tools.definition import BoundCall
from .. import events as ev
from ..config import Config
from ..context.budget import Windows
from ..gate.footprint import footprint_of
from ..gate.gate import Gate
from ..gate.verdict import Decision
from ..messages import Json, new_call_id
from ..session.extensions import Hook, Hooks
from ..session.log import Log, Unstored
from ..toolbox.toolbox import Toolbox
from ..workspace.journal import RunChanges
from ..workspace.recorder import Recorder
from ..workspace.workspace import Workspace
from .calls import CallRunner
from .model_selector import ModelSelector


class Runtime:
    """The tools, the gate, the models and the hooks, at work for one log at a time."""

    def __init__(
        self,
        config: Config,
        toolbox: Toolbox | None = None,
        selector: ModelSelector | None = None,
        hooks: Sequence[Hook] = (),
    ) -> None:
        self.config = config
        self.toolbox = toolbox or Toolbox(config)
        self.selector = selector or ModelSelector(config)
        self.hooks = Hooks(hooks)
        self.windows = Windows()
        self.workspace = Workspace(config)
        self.recorder = Recorder(config, self.workspace)
        self.gate = Gate(config, self.toolbox.boundary)
        self.gate.is_inside = self.toolbox.sandbox.servers.is_inside
        self.log: Log = Unstored()
        self.gate.rules.session = lambda: self.log.id

    async def work_for(self, log: Log) -> None:
        self.log, self.gate.exposure, self.toolbox.seen = log, log.state.exposure, log.state.seen.digests
        self.gate.confined = (await self.toolbox.sandbox.status()).active

    def runner_for(self, log: Log) -> CallRunner:
        return CallRunner(log, self.toolbox, self.gate, self.recorder)

    async def call_as_user(
        self, name: str, arguments: Json, warn: Callable[[str], None] = lambda _: None
    ) -> ToolResult:
        """Outside any session. Every question counts as answered, and hard denials hold."""
        await self.work_for(Unstored())
        self.gate.mode = "plan" if self.gate.mode == "plan" else "yolo"
        call = ev.ToolCalled(call_id=new_call_id(), name=name, arguments=arguments)
        await self.log.record(call)
        try:
            bound = await self.toolbox.prepare(await self.toolbox.bind(name, arguments))
        except ToolError as error:
            return ToolResult(str(error), ok=False)
        verdict = await asyncio.to_thread(self.gate.judge, bound.intents)
        if verdict.decision is Decision.DENY:
            return ToolResult(f"Denied: {verdict.reason}", ok=False)
        async with self.undoable(bound, RunChanges(session="", seq=0, title=name), warn):
            return await self.toolbox.run(bound, admit=self.gate.admitting(bound.intents), call_id=call.call_id)

    @asynccontextmanager
    async def undoable(self, call: BoundCall, run: RunChanges, warn: Callable[[str], None]) -> AsyncIterator[None]:
        """For a call that the user makes, which undo takes back on its own."""
        if not any(isinstance(intent, Run | Write) for intent in call.intents):
            yield
            return
        footprint = await asyncio.to_thread(footprint_of, call.intents, self.toolbox.boundary)
        async with self.recorder.recording(run.model_copy(update={"key": secrets.token_hex(4)}), footprint) as entry:
            if entry.warning:
                warn(entry.warning)
            yield

    async def aclose(self) -> None:
        await self.toolbox.close()
        await self.recorder.close()
        await self.hooks.close()
        await self.selector.close()
