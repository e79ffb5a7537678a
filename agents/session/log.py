"""Where a loop's events go: a stored session, a subagent's part of one, or nowhere."""

from typing import Protocol

from .. import events as ev
from ..messages import Json
from .state import State


class Log(Protocol):
    id: str
    state: State

    async def record(self, *events: ev.Event) -> None:
        """Keep `events`, all or none, and fold them into the state."""

    def show(self, event: ev.Event) -> None:
        """Publish an event without keeping it."""

    def arguments_of(self, call: ev.CallMade) -> Json:
        """As the model wrote them. A token that it made up for a test is masked in the log, and not in the test."""


class Unstored:
    """For a call that the user makes outside any session."""

    def __init__(self) -> None:
        self.id, self.state, self._seq = "", State(), 0

    async def record(self, *events: ev.Event) -> None:
        for event in events:
            self._seq += 1
            self.state.apply(event.model_validate(event.model_dump() | {"seq": self._seq}))

    def show(self, event: ev.Event) -> None: ...

    def arguments_of(self, call: ev.CallMade) -> Json:
        return call.arguments
