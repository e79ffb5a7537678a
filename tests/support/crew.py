"""Goals worked through in this process, one turn after another. The queue has tests of its own."""

import os

from aries.agents.config import load_config
from aries.agents.goals.dispatch import attend
from aries.agents.goals.service import GoalService
from aries.agents.goals.turn import GoalTurn
from aries.agents.scheduling.model import Order
from aries.agents.store import lease

from .scripted_model import call

ORDER_FIELDS = ("priority", "cron", "role", "peer", "from_peer", "resume", "asked_in")


def split(*subgoals):
    return call("subgoals", subgoals=[{"text": each} if isinstance(each, str) else each for each in subgoals])


class Crew:
    def __init__(self, project, store):
        self.project, self.store, self.service = project, store, GoalService(store)

    @property
    def config(self):
        return load_config(self.project.root)

    async def add(self, text, **options):
        order = Order(text, **{key: options.pop(key) for key in ORDER_FIELDS if key in options})
        return (await self.service.add(load_config(self.project.root, **options), order)).id

    async def ready(self):
        goals = (each.goal for tree in await self.service.trees(None) for each in tree)
        return [each for each in goals if each.stage in ("queued", "running") and not each.paused]

    async def take(self, goal):
        return await GoalTurn.take(self.store, goal.id, goal.turn, lease.new_holder())

    async def step(self, goal=None):
        await attend(await self.take(goal or (await self.ready())[0]), os.environ)

    async def work(self, goal):
        """Until nothing can advance. Gives the tree of `goal`."""
        for _ in range(50):
            if not await self.ready():
                return await self.service.tree(goal)
            await self.step()
        raise AssertionError("the goals never came to rest")

    async def do(self, text, **options):
        return await self.work(await self.add(text, **options))

    async def answer(self, *, allow=True, words=""):
        (question,) = await self.service.questions(None)
        await self.service.answer(question.id, allow=allow, words=words)
        return question
