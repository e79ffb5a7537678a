"""What the user says to a goal while it runs. The goal's own model gets it as their words, and its team as news."""

from collections.abc import Sequence

from ...tools.common.text import one_line
from .. import events as ev
from ..scheduling import rows
from ..scheduling.model import GoalMessage
from ..session.extensions import Hook
from ..session.state import State
from .turn import GoalTurn


class Messages(Hook):
    def __init__(self, turn: GoalTurn) -> None:
        self._store, self._goal = turn.store, turn.goal

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        return await self._take(of_team=True)

    async def before_finish(self, state: State) -> Sequence[ev.Event]:
        """Only its own, since a RuntimeMessage here would count as a sending back."""
        return await self._take(of_team=False)

    async def _take(self, *, of_team: bool) -> list[ev.Event]:
        """If the worker dies before the goal is next saved, the model hears them twice."""
        goal = self._goal
        root = await self._store.read(lambda connection: rows.tree_around(connection, goal.id))
        above = [node.goal for node in root if any(below.goal.id == goal.id for below in node)]
        said = (
            (message, each.id == goal.id) for each in (above if of_team else above[-1:]) for message in each.messages
        )
        new = [(message, is_own) for message, is_own in said if message.time not in goal.heard]
        goal.heard += tuple(message.time for message, _ in new)
        return [_as_event(message, is_own=is_own) for message, is_own in new]


def _as_event(message: GoalMessage, *, is_own: bool) -> ev.Event:
    if is_own:
        return ev.UserMessage(text=message.text)
    text = f"The user has told the whole team this. Heed it where it bears on your own task:\n{message.text}"
    summary = f"Passed on: {one_line(message.text, 150)}"
    return ev.RuntimeMessage(text=text, purpose="goal", summary=summary)
