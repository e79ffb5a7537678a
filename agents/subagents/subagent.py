"""Running a subagent until it ends or has a question. It keeps nothing, so it can go on from any log."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...tools import Tool
from .. import events as ev
from ..config import Config
from ..ledger.ledger import Ledger
from ..ledger.result import RequirementResult
from ..ledger.verifier import Assessment, RunSoFar
from ..loop.calls import CallRunner
from ..loop.loop import Loop
from ..loop.model_selector import ModelSelector
from ..loop.model_step import ModelStep
from ..loop.runtime import Runtime
from ..messages import Json
from ..modes import AgentProfile
from ..proof.model import Check
from ..session.extensions import Hook
from ..session.log import Log
from ..session.state import State
from ..toolbox.toolbox import Toolbox
from ..views import describe

STEPS_SHOWN = 4
_LAST_CALL = "Your calls are nearly used up. Finish now, with what you have found."


class Branch:
    """A subagent's part of its parent's log. One writer keeps both, so a resume, a fork and a deletion cover both."""

    def __init__(self, parent: Log, call_id: str, progress: Callable[[str], None]) -> None:
        self.id, self.state = parent.id, parent.state.subagent(call_id)
        self._parent, self._call_id, self._progress = parent, call_id, progress

    def arguments_of(self, call: ev.CallMade) -> Json:
        return call.arguments

    async def record(self, *events: ev.Event) -> None:
        """A warning is for the user, so it stands in the parent's own log."""
        await self._parent.record(
            *(
                event if isinstance(event, ev.Notice) else ev.SubagentEvent(call_id=self._call_id, event=event)
                for event in events
            )
        )
        if any(isinstance(event, ev.CallMade) for event in events):
            calls = [event for event in self.state.run.events if isinstance(event, ev.CallMade)]
            self._progress("\n".join(map(describe.call_line, calls[-STEPS_SHOWN:])))

    def show(self, event: ev.Event) -> None:
        """Its words as they stream are not the parent's answer, and are not shown."""


@dataclass(frozen=True)
class SubagentVerifier:
    """What a subagent owes before it may end. It changes nothing, so it has no check to pass."""

    owed: Sequence[RequirementResult] = ()

    async def assess(self, ledger: Ledger, answer: str) -> Assessment:
        return Assessment(self.owed)

    async def investigate(self, ledger: Ledger, run: RunSoFar, assessment: Assessment) -> Sequence[ev.Event]:
        return ()

    async def changed(self, ledger: Ledger) -> Sequence[str]:
        return ()

    async def usual_checks(self, ledger: Ledger, paths: Sequence[str] = ()) -> Sequence[Check]:
        return ()


@dataclass(frozen=True)
class _Timekeeper(Hook):
    """A subagent's only hook: it is given no memories, and leaves none."""

    parent: Hook
    max_calls: int

    async def private_texts(self) -> Sequence[str]:
        return await self.parent.private_texts()

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        told = any(isinstance(event, ev.RuntimeMessage) and event.text == _LAST_CALL for event in state.run.events)
        is_due = state.run.replies and state.run.calls >= self.max_calls - 2
        return [ev.RuntimeMessage(text=_LAST_CALL, purpose="reminder")] if is_due and not told else ()


class Subagent:
    def __init__(self, runtime: Runtime, branch: Branch, tools: Sequence[Tool]) -> None:
        self._runtime, self._branch = runtime, branch
        self.config = self._budgeted()
        self.toolbox = Toolbox(self.config, listed=tools, parent=runtime.toolbox)

    async def run(self, prompt: str, role: AgentProfile, verifier: SubagentVerifier) -> ev.RunFinished | None:
        """None while it waits for an answer. Its calls meet the parent's own gate, so it has no more rights."""
        runtime, branch, parent = self._runtime, self._branch, self._runtime.log.state
        selector = ModelSelector(self.config)
        selector.first = (
            runtime.selector.active(parent) if runtime.selector.first else await runtime.selector.choose(parent)
        )
        hook = _Timekeeper(runtime.hooks, self.config.settings.max_calls)
        model_step = ModelStep(branch, selector, self.toolbox, role, runtime.windows, hook)
        calls = CallRunner(branch, self.toolbox, runtime.gate, runtime.recorder)
        loop = Loop(branch, model_step, calls, verifier, selector, deque(), hook)
        if not branch.state.run.events:
            await loop.begin([ev.RunStarted(prompt=prompt)])
        await loop.run()
        return next((event for event in reversed(branch.state.run.events) if isinstance(event, ev.RunFinished)), None)

    def _budgeted(self) -> Config:
        """Those that run side by side share what money is left. The parent's time limit ends them all."""
        config, parent = self._runtime.config, self._runtime.log.state
        settings, own = config.settings, self._branch.state.run.cost
        sharing = sum(bool(call.started) for call in parent.open_calls.values()) or 1
        limits = {
            "max_calls": min(settings.subagent_calls, settings.max_calls) + 1,  # The last is for its report.
            # No limit at all would be 0, so one that is used up is below that.
            "max_cost": settings.max_cost and (own + (settings.max_cost - parent.run.cost) / sharing or -1),
            "max_time": None,
            "fallback_model": None,
        }
        return replace(config, settings=settings.model_copy(update=limits))
