"""Running a subagent until it ends or has a question. It keeps nothing, so it can go on from any log."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...tools import Tool
from .. import events as ev
from ..config import Config
from ..ledger.ledger import Ledger
from ..ledger.result import RequirementResult
from ..ledger.verifier import Assessment
from ..loop.calls import CallRunner
from ..loop.loop import Loop
from ..loop.model_selector import Lineup
from ..loop.model_step import Consultant
from ..loop.runtime import Outfit
from ..modes import Role
from ..proof.model import Check
from ..session.extensions import Hook
from ..session.log import Log
from ..session.state import State
from ..toolbox.toolbox import Toolbox
from .branch import Branch

_LAST_CALL = "Your calls are nearly used up. Finish now, with what you have found."


@dataclass(frozen=True)
class SubagentVerifier:
    """What a subagent owes before it may end. It changes nothing, so it has no check to pass."""

    owed: Sequence[RequirementResult] = ()

    async def assess(self, ledger: Ledger, answer: str) -> Assessment:
        return Assessment(self.owed)

    async def investigate(self, log: Log, assessment: Assessment) -> Sequence[ev.Event]:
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
        told = any(isinstance(each, ev.RuntimeMessage) and each.text == _LAST_CALL for each in state.run.events)
        is_due = state.run.replies and state.run.calls >= self.max_calls - 2
        return [ev.RuntimeMessage(text=_LAST_CALL, purpose="reminder")] if is_due and not told else ()


class Subagent:
    def __init__(self, outfit: Outfit, branch: Branch, tools: Sequence[Tool]) -> None:
        self._outfit, self._branch = outfit, branch
        self.config = self._budgeted()
        self.toolbox: Toolbox = outfit.toolbox.scoped(self.config, tools)

    async def run(self, prompt: str, role: Role, verifier: SubagentVerifier) -> ev.RunFinished | None:
        """None while it waits for an answer. Its calls meet the parent's own gate, so it has no more rights."""
        outfit, branch, parent = self._outfit, self._branch, self._outfit.log.state
        lineup = Lineup(self.config)
        lineup.first = outfit.lineup.active(parent) if outfit.lineup.first else await outfit.lineup.choose(parent)
        hook = _Timekeeper(outfit.memory, self.config.settings.max_calls)
        consultant = Consultant(branch, lineup, self.toolbox, role, outfit.windows, hook)
        calls = CallRunner(branch, self.toolbox, outfit.gate, outfit.recorder)
        loop = Loop(branch, consultant, calls, verifier, lineup, deque(), hook)
        if not branch.state.run.events:
            await loop.begin([ev.RunStarted(prompt=prompt)])
        await loop.run()
        return next((each for each in reversed(branch.state.run.events) if isinstance(each, ev.RunFinished)), None)

    def _budgeted(self) -> Config:
        """Those that run side by side share what money is left. The parent's time limit ends them all."""
        config, parent = self._outfit.config, self._outfit.log.state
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
