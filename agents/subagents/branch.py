"""A subagent's part of its parent's log. One writer keeps both, so a resume, a fork and a deletion cover both."""

from collections.abc import Callable

from .. import events as ev
from ..messages import Json
from ..session.log import Log
from ..views import describe

STEPS_SHOWN = 4


class Branch:
    def __init__(self, parent: Log, call_id: str, progress: Callable[[str], None]) -> None:
        self.id, self.state = parent.id, parent.state.subagent(call_id)
        self._parent, self._call_id, self._progress = parent, call_id, progress

    def arguments_of(self, call: ev.CallMade) -> Json:
        return call.arguments

    async def record(self, *events: ev.Event) -> None:
        """A warning is for the user, so it stands in the parent's own log."""
        await self._parent.record(
            *(
                each if isinstance(each, ev.Notice) else ev.SubagentEvent(call_id=self._call_id, event=each)
                for each in events
            )
        )
        if any(isinstance(each, ev.CallMade) for each in events):
            calls = [each for each in self.state.run.events if isinstance(each, ev.CallMade)]
            self._progress("\n".join(map(describe.call_line, calls[-STEPS_SHOWN:])))

    def show(self, event: ev.Event) -> None:
        """Its words as they stream are not the parent's answer, and are not shown."""
