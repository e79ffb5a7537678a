"""Having the project's folder to oneself, with nothing in it that is only on trial."""

from ...tools.common.locks import FolderLock
from .abandoned import take_back_trials
from .turn import GoalTurn


class ProjectClaim(FolderLock):
    """A merge is on trial only under this lock, so one that is found on taking it was left by a worker that died."""

    def __init__(self, turn: GoalTurn) -> None:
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
        for goal in await take_back_trials(turn.config, turn.store):
            if goal.id == turn.goal.id:
                turn.goal.trial, turn.goal.left = None, goal.left
