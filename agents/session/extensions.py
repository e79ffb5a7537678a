"""The points at which a feature such as memory takes part in a run. The loop knows it by nothing else."""

from collections.abc import Sequence

from .. import events as ev
from .state import State


class Hook:
    """As it stands, it takes no part."""

    async def standing_rules(self, *, local: bool) -> str:
        """What goes into the system prompt of a new epoch."""
        return ""

    async def private_texts(self) -> Sequence[str]:
        """What must not be carried into a cloud model's epoch."""
        return ()

    async def outdates_epoch(self, state: State) -> bool:
        """Whether the prompt holds something that must go, although the model then has to read it all again."""
        return False

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        """What to log before the model is asked. It is called again until there is nothing."""
        return ()

    async def before_finish(self, state: State) -> Sequence[ev.Event]:
        """What to log before the model's answer is judged, until there is nothing. A message last sends it back."""
        return ()

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        """The run is about to end so."""
        return ()

    async def close(self) -> None:
        """Release what it holds."""


class Hooks(Hook):
    """Several hooks as one, in their order."""

    def __init__(self, hooks: Sequence[Hook]) -> None:
        self._hooks = hooks

    async def standing_rules(self, *, local: bool) -> str:
        return "\n\n".join(filter(None, [await hook.standing_rules(local=local) for hook in self._hooks]))

    async def private_texts(self) -> Sequence[str]:
        return [text for hook in self._hooks for text in await hook.private_texts()]

    async def outdates_epoch(self, state: State) -> bool:
        return any([await hook.outdates_epoch(state) for hook in self._hooks])

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        for hook in self._hooks:
            if events := await hook.before_request(state, window):
                return events
        return ()

    async def before_finish(self, state: State) -> Sequence[ev.Event]:
        for hook in self._hooks:
            if events := await hook.before_finish(state):
                return events
        return ()

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        return [event for hook in self._hooks for event in await hook.before_end(state, end)]

    async def close(self) -> None:
        for hook in self._hooks:
            await hook.close()
