"""The model is offered tools and calls them itself."""

from collections.abc import Sequence

from .. import events as ev
from ..messages import ToolSpec
from ..providers.base import Reply, Request
from ..state import State
from ..toolbox import Toolbox
from .base import Turn
from .recovery import recover_calls

_RULES = (
    "You are Aries, an agent in the user's terminal. Do what they ask with the tools: look before you change "
    "anything, change no more than is needed, and check your work. Say only what tool results show, since Aries "
    "checks it. If a call is denied, do not work around that. If the job cannot be done, call `blocked`. "
    "End with a short answer."
)
_CUT_OFF = "Your reply was cut off in a tool call, so nothing ran. Write less in one call."


class NativeMode:
    rules = _RULES

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    @property
    def tools(self) -> Sequence[ToolSpec]:
        return self._toolbox.offered()

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        return ()

    async def request(self, state: State) -> Request:
        assert state.epoch
        return Request(state.epoch.system, state.history.messages, state.epoch.tools)

    async def interpret(self, reply: Reply, state: State) -> Turn:
        if reply.calls:
            *whole, last = reply.calls
            if reply.cut_off:
                last = last.model_copy(update={"fault": _CUT_OFF})
            return Turn("work", reply.text, [*whole, last], reply.replay)
        found = recover_calls(reply.text, {each.name for each in self._toolbox.registry})
        if found.cut_off:
            return Turn.retry(_CUT_OFF, found.text)
        if found.calls:
            return Turn("work", found.text, found.calls)
        if not reply.text.strip():
            return Turn.retry(_CUT_OFF if reply.cut_off else "Your reply was empty. Call a tool, or give your answer.")
        warning = [ev.Notice(text="The reply was cut off at the model's length limit.")] if reply.cut_off else []
        return Turn("answer", reply.text, replay=reply.replay, then=warning)
