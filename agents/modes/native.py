"""The model is offered tools and calls them itself."""

import asyncio
import os
from collections.abc import Sequence

from ...tools import ToolError
from .. import events as ev
from ..messages import ToolSpec
from ..providers.base import Reply, Request
from ..session.state import State
from ..toolbox.toolbox import Toolbox
from .base import ParsedReply
from .recovery import CUT_OFF, mend, recover_calls, split_thinking

RULES = (
    "You are Aries, an agent in the user's terminal. Do what they ask with the tools: look before you change "
    "anything, change no more than is needed, and check your work. Say only what tool results show, since Aries "
    "checks it. If a call is denied, do not work around that. If the job cannot be done, call `blocked`. "
    "End with a short answer."
)
_EMPTY = "Your reply was empty. Call a tool, or give your answer."
_ONLY_THOUGHT = "You only thought, and a call inside thinking does not run. Make the call now, or give your answer."
_NO_ROOM = "Your reply was cut off before any call or answer. Think less, and write less in one call."


class NativeMode:
    def __init__(self, toolbox: Toolbox, rules: str = RULES) -> None:
        self._toolbox, self.rules = toolbox, f"{rules} {toolbox.catalogue}".rstrip()

    @property
    def tools(self) -> Sequence[ToolSpec]:
        return self._toolbox.offered()

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        return ()

    async def request(self, state: State) -> Request:
        assert state.epoch
        return Request(state.epoch.system, state.history.messages, state.epoch.tools)

    async def interpret(self, reply: Reply, state: State) -> ParsedReply:
        return await asyncio.to_thread(self._turn, reply)

    def _turn(self, reply: Reply) -> ParsedReply:
        registry = self._toolbox.registry
        names = registry.names
        thinking, text = split_thinking(reply.text, names)
        reply.thinking += thinking  # It is logged with the thinking that the server set apart.
        if reply.calls:
            # One for one and in order, since the replay data is paired with the calls by position.
            *whole, last = (mend(call, registry) for call in reply.calls)
            if reply.cut_off:
                last = last.model_copy(update={"fault": CUT_OFF})
            return ParsedReply("work", text, [*whole, last], reply.replay)
        found = recover_calls(reply.text, names, self._exists)
        if found.fault:
            return ParsedReply.retry(found.fault, found.text)
        if found.calls:  # Without the replay data, which knows nothing of these calls.
            return ParsedReply("work", found.text, [mend(call, registry) for call in found.calls])
        if not text.strip():
            return ParsedReply.retry(_NO_ROOM if reply.cut_off else _ONLY_THOUGHT if reply.thinking else _EMPTY)
        warning = [ev.Notice(text="The reply was cut off at the model's length limit.")] if reply.cut_off else []
        return ParsedReply("answer", text, replay=reply.replay, then=warning)

    def _exists(self, path: str) -> bool:
        try:
            return os.path.lexists(self._toolbox.boundary.resolve(path, write=True))
        except (ToolError, OSError, ValueError):  # A write there is refused in the same way.
            return False
