"""The user's `before_finish` and `after_run` hooks."""

from collections.abc import Callable, Sequence

from ...tools.common.text import one_line
from .. import events as ev
from ..session.extensions import Hook
from ..session.state import State
from ..toolbox.hooks import UserHooks


class FinishHooks(Hook):
    def __init__(self, hooks: Callable[[], UserHooks]) -> None:
        self._hooks = hooks
        self._passed: ev.ModelReply | None = None

    async def before_finish(self, state: State) -> Sequence[ev.Event]:
        if not (proposal := state.run.proposal) or proposal is self._passed:
            return ()
        outcome = await self._hooks().run("before_finish", proposal)
        if not outcome.refusal:
            self._passed = proposal
            return outcome.notices
        text = f"The user's hook says that the job is not done:\n{outcome.refusal}\nMend this and answer again."
        summary = f"Your hook refused the finish: {one_line(outcome.refusal, 200)}"
        return [*outcome.notices, ev.RuntimeMessage(text=text, purpose="unproven", summary=summary)]

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        stamped = end.model_copy(update={"session": state.run.events[0].session})
        return (await self._hooks().run("after_run", stamped)).notices
