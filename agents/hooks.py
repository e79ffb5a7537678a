"""The points at which a feature such as memory takes part in a run. The loop knows it by nothing else."""

from collections.abc import Sequence
from typing import Protocol

from . import events as ev
from .state import State


class Hook(Protocol):
    async def standing_rules(self, *, local: bool) -> str:
        """What goes into the system prompt of a new epoch."""

    async def private_texts(self) -> Sequence[str]:
        """What must not be carried into a cloud model's epoch."""

    async def outdates_epoch(self, state: State) -> bool:
        """Whether the prompt holds something that must go, although the model then has to read it all again."""

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        """What to log before the model is asked. It is called again until there is nothing."""

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        """The run is about to end so."""
