"""Having the project's folder to oneself, with nothing in it that is only on trial."""

from contextlib import aclosing
from functools import partial

from sqlalchemy import Connection
from sqlmodel import col

from ..locks import FolderLock
from . import rows
from .model import Goal
from .tables import GoalRow
from .turn import Turn
from .worktrees import Worktrees


class Claim(FolderLock):
    """A merge is on trial only under this lock, so one that is found on taking it was left by a worker that died."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn.config.project)
        self._turn, self._is_clean = turn, False

    async def take(self) -> None:
        await super().take()
        try:
            if not self._is_clean:
                await self._take_back_trials()
                self._is_clean = True
        except BaseException:
            self.release()
            raise

    async def _take_back_trials(self) -> None:
        turn = self._turn
        on_trial = col(GoalRow.project) == turn.goal.project, col(GoalRow.stage).in_(("queued", "running"))
        for goal in await turn.store.read(lambda connection: rows.goals(connection, *on_trial)):
            if goal.trial:
                async with aclosing(Worktrees(turn.config, goal)) as worktrees:
                    await worktrees.take_back(goal)
                await turn.store.write(partial(_note_taken_back, goal))
            if goal.id == turn.goal.id:
                turn.goal.trial, turn.goal.left = None, goal.left


def _note_taken_back(goal: Goal, connection: Connection) -> None:
    with rows.changing(connection, goal.id) as tree:
        tree[goal.id].goal.trial, tree[goal.id].goal.left = None, goal.left
