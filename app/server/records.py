"""The part of the store that is served: one project's sessions and goals, less what is walled off."""

import asyncio
from dataclasses import dataclass

from ...agents import events as ev
from ...agents.config import Config
from ...agents.config.layers import GLOBAL_MEMORY, MAIL
from ...agents.errors import NotFoundError
from ...agents.goals.service import GoalService
from ...agents.scheduling.model import JOBS, Goal, Tree
from ...agents.store.sessions import Store
from ...agents.store.summary import SessionSummary, is_part_of, project_key
from .privacy import PrivacyFilter, walled_off


@dataclass(frozen=True)
class Found:
    session: SessionSummary
    # The goal that works in it.
    goal: Goal | None


class ServedRecords:
    def __init__(self, config: Config, store: Store) -> None:
        self.config, self.store, self.service = config, store, GoalService(store)
        self._project = project_key(config.repository)

    async def goals_by_session(self) -> dict[str, Goal]:
        return {each.goal.session: each.goal for tree in await self.service.trees(self.config.project) for each in tree}

    async def session(self, prefix: str) -> Found:
        """A subgoal's session belongs to its worktree, and so is known as this project's only through its goal."""
        session = await self.store.find(prefix)
        goal = (await self.goals_by_session()).get(session.id)
        if not goal and session.project != self._project:
            raise NotFoundError(f"This project has no session {prefix!r}. GET /sessions lists them.")
        return Found(session, goal)

    async def log(self, found: Found) -> list[ev.Event]:
        """Raises if it is walled off."""
        events = await self.store.events(found.session.id)
        await PrivacyFilter(self.config).check(events)
        if found.goal:
            await self.screen_goal(found.goal)
        return events

    async def tree(self, prefix: str) -> Tree:
        tree = await self.service.tree(prefix)
        if not is_part_of(tree.goal.project, self.config.project):
            raise NotFoundError(f"This project has no goal {prefix!r}. GET /goals lists them.")
        return tree

    def reach_of(self, goal: Goal) -> list[str]:
        """What is closed to callers and open to `goal`, as to one that was added in the terminal."""
        return sorted(self.config.closed - set(goal.closed))

    async def screen_goal(self, goal: Goal) -> None:
        """Raises if it is walled off. Subgoals pass on what they learn, so their whole tree stands or falls."""
        if not (reach := self.reach_of(goal)):
            return
        tree = await self.service.tree(goal.root)
        if tree.goal.text in JOBS:
            part = MAIL if tree.goal.text == "/brief" else GLOBAL_MEMORY
            if part in reach:
                raise walled_off(part)
        for each in tree:
            await PrivacyFilter(self.config).check(await self.store.events(each.goal.session))


class ServedArchive:
    """Opens the store when it is first needed, so that the server can start, and say so, while that is down."""

    def __init__(self, config: Config) -> None:
        self._config, self._opening = config, asyncio.Lock()
        self._records: ServedRecords | None = None

    async def records(self) -> ServedRecords:
        async with self._opening:
            self._records = self._records or ServedRecords(self._config, await Store.open(self._config))
        return self._records

    async def close(self) -> None:
        if self._records:
            await self._records.store.close()
