"""What a person does with goals. It only writes to the store: a worker sees that, and acts."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from sqlalchemy import Connection, delete
from sqlmodel import col

from ..config import Config
from ..errors import ConflictError, UsageError
from ..scheduling import news, rows, stages
from ..scheduling.model import Goal, GoalQuestion, Order, Tree
from ..scheduling.orders import goal_for
from ..scheduling.tables import FindingRow, GoalRow, QuestionRow
from ..store.sessions import Store
from ..store.summary import is_part_of, project_key

MAX_WORDS_CHARACTERS = 20_000


class GoalService:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def add(self, config: Config, order: Order) -> Goal:
        goal = await asyncio.to_thread(goal_for, order, config, is_shared_store=not self.store.database.file)
        if order.resume:
            goal.session = (await self.store.of_project(config.repository, order.resume)).id
            goal.settled_seq = (await self.store.events(goal.session, last=1))[0].seq

        def add_once(connection: Connection) -> Goal:
            if known := rows.goals(connection, col(GoalRow.id) == goal.id):
                return known[0]
            rows.add(connection, goal)
            return goal

        return await self.store.write(add_once)

    async def trees(self, project: Path | None) -> list[Tree]:
        """Oldest first."""
        conditions = [col(GoalRow.project).startswith(project_key(project), autoescape=True)] if project else []
        await self.expire()

        def find(connection: Connection) -> list[Tree]:
            found = rows.trees(connection, *conditions)
            return [tree for tree in found if not project or is_part_of(tree.goal.project, project)]

        return await self.store.read(find)

    async def tree(self, prefix: str) -> Tree:
        def find(connection: Connection) -> Tree:
            return rows.tree_around(connection, goal := rows.whole_id(connection, GoalRow, prefix))[goal]

        return await self.store.read(find)

    async def pause(self, prefix: str) -> Tree:
        return await self._change(prefix, lambda _, tree: stages.pause(tree))

    async def resume(self, prefix: str) -> Tree:
        return await self._change(prefix, stages.resume)

    async def cancel(self, prefix: str) -> Tree:
        tree = await self._change(prefix, lambda _, tree: stages.cancel(tree))
        if any(node.goal.trial for node in tree):  # Its worker may be dead.
            clean_up = await asyncio.to_thread(_load_clean_up)
            await clean_up(Path(tree.goal.project), self.store)
        return tree

    async def remove(self, prefix: str) -> Tree:
        """Its sessions stay."""

        def remove(connection: Connection) -> Tree:
            tree = rows.tree_around(connection, goal := rows.whole_id(connection, GoalRow, prefix), locked=True)
            if goal != tree.goal.id:
                raise ConflictError(f"A subgoal goes with its goal: remove {tree.goal.id}.")
            if not all(node.goal.is_over for node in tree):
                raise ConflictError(f"Goal {goal} has not ended. Cancel it, and let a worker wind it up.")
            connection.execute(delete(QuestionRow).where(col(QuestionRow.goal).in_(node.goal.id for node in tree)))
            news.withdraw_end(connection, goal)
            connection.execute(delete(FindingRow).where(col(FindingRow.root) == goal))
            connection.execute(delete(GoalRow).where(col(GoalRow.root) == goal))
            return tree

        return await self.store.write(remove)

    async def questions(self, project: Path | None) -> list[GoalQuestion]:
        await self.expire()
        found = await self.store.read(lambda connection: rows.questions(connection, rows.is_open()))
        return [question for question in found if not project or is_part_of(question.project, project)]

    async def question(self, prefix: str) -> GoalQuestion:
        """Answered or not."""
        return await self.store.read(lambda connection: _question(connection, prefix))

    async def answer(self, prefix: str, *, allow: bool, words: str = "") -> GoalQuestion:
        if len(words) > MAX_WORDS_CHARACTERS:
            raise UsageError(f"An answer may have at most {MAX_WORDS_CHARACTERS:,} characters.")
        await self.expire()

        def answer(connection: Connection) -> GoalQuestion:
            said = words.encode(errors="replace").decode().strip()
            given = {"decision": "allowed" if allow else "denied", "words": said}
            question = _question(connection, prefix).model_copy(update=given)
            if not rows.answer(connection, question):
                earlier = _question(connection, prefix).decision
                raise ConflictError(f"Approval {question.id} is no longer waiting: it has been {earlier}.")
            return question

        return await self.store.write(answer)

    async def expire(self) -> None:
        """Deny what has waited too long."""
        if late := await self.store.read(rows.overdue):
            await self.store.write(lambda connection: rows.expire(connection, late))

    async def has_worker(self) -> bool:
        return bool(await self.store.read(rows.living_workers))

    async def _change(self, prefix: str, change: Callable[[Tree, Tree], None]) -> Tree:
        def write(connection: Connection) -> Tree:
            with rows.changing(connection, goal := rows.whole_id(connection, GoalRow, prefix)) as root:
                change(root, root[goal])
            return root[goal]

        return await self.store.write(write)


def _load_clean_up() -> Callable[[Path, Store], Awaitable[None]]:
    from .merge_recovery import clean_up

    return clean_up


def _question(connection: Connection, prefix: str) -> GoalQuestion:
    return rows.questions(connection, col(QuestionRow.id) == rows.whole_id(connection, QuestionRow, prefix))[0]
