"""What a person does with goals. It only writes to the store: a worker sees that, and acts."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sqlalchemy import Connection, delete
from sqlmodel import col

from ..config import Config, load_config
from ..errors import ConflictError, UsageError
from ..gate.rules import Rule, Rules
from ..providers.catalog import secrets_of
from ..redaction import Redactor
from ..scheduling import news, rows, stages
from ..scheduling.model import Goal, GoalQuestion, Order, Tree
from ..scheduling.orders import goal_for
from ..scheduling.tables import FindingRow, GoalRow, QuestionRow
from ..store.sessions import Store
from ..store.summary import is_part_of, project_key

if TYPE_CHECKING:
    from .worktrees import Worktrees

MAX_WORDS_CHARACTERS = 20_000
_ALLOWED = {"decision": "allowed"}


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

    async def change(self, verb: str, prefix: str, here: Config, text: str = "") -> Tree:
        """By the name of a front end's subcommand."""
        if verb == "tell":
            return await self.tell(prefix, text, here)
        if verb == "remove":
            return await self.remove(prefix, here)
        return await {"pause": self.pause, "resume": self.resume, "cancel": self.cancel}[verb](prefix)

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

    async def remove(self, prefix: str, here: Config) -> Tree:
        """With its worktrees. Its sessions stay."""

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

        tree = await self.store.write(remove)
        await (await asyncio.to_thread(_worktrees_of, tree.goal, here)).forget_team(tree)
        return tree

    async def questions(self, project: Path | None) -> list[GoalQuestion]:
        await self.expire()
        found = await self.store.read(lambda connection: rows.questions(connection, rows.is_open()))
        return [question for question in found if not project or is_part_of(question.project, project)]

    async def question(self, prefix: str) -> GoalQuestion:
        """Answered or not."""
        return await self.store.read(lambda connection: _question(connection, prefix))

    async def answer(self, prefix: str, *, allow: bool, words: str = "") -> GoalQuestion:
        given = {"decision": "allowed" if allow else "denied", "words": _checked(words)}
        await self.expire()
        return await self.store.write(lambda connection: _answer(connection, _question(connection, prefix), given))

    async def approve(
        self, prefixes: Sequence[str], here: Config, keep: Literal["goal", "project"] | None = None
    ) -> list[GoalQuestion]:
        """All of them or none. To `keep` their rules also allows whatever else waits for no more than those."""
        await self.expire()
        named = {each.id: each for each in [await self.question(prefix) for prefix in prefixes]}.values()
        if keep and (bare := next((question for question in named if not question.rules), None)):
            raise UsageError(f"No rule can cover approval {bare.id}, so nothing was allowed. Allow that one once.")
        projects = {question.project for question in named if keep == "project"}
        rules = {name: await asyncio.to_thread(_rules_of, Path(name), here) for name in projects}

        def approve(connection: Connection) -> list[GoalQuestion]:
            done = [_answer(connection, question, _ALLOWED) for question in named]
            for question in named if keep else ():
                done += _keep_rules(connection, question, in_project=keep == "project")
            return done

        done = await self.store.write(approve)
        for question in (question for question in named if question.project in rules):
            for text in question.rules:
                await asyncio.to_thread(rules[question.project].add, Rule("allow", text, "project"))
        return done

    async def tell(self, prefix: str, text: str, here: Config) -> Tree:
        """Its model gets `text` at its next step."""
        if not (said := _checked(text)):
            raise UsageError("The message is empty.")
        masked = await asyncio.to_thread(lambda: Redactor(secrets_of(here)).text(said))
        return await self._change(prefix, lambda _, tree: stages.tell(tree, masked))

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


def _checked(words: str) -> str:
    if len(words) > MAX_WORDS_CHARACTERS:
        raise UsageError(f"An answer or a message may have at most {MAX_WORDS_CHARACTERS:,} characters.")
    return words.encode(errors="replace").decode().strip()


def _answer(connection: Connection, question: GoalQuestion, given: Mapping[str, str]) -> GoalQuestion:
    if not rows.answer(connection, answered := question.model_copy(update=given)):
        earlier = _question(connection, question.id).decision
        raise ConflictError(f"Approval {question.id} is no longer waiting: it has been {earlier}.")
    return answered


def _keep_rules(connection: Connection, question: GoalQuestion, *, in_project: bool) -> list[GoalQuestion]:
    """With the whole goal, where every worker finds them, and with its schedule. Returns what else they allow."""
    root = rows.tree_around(connection, question.goal)
    for holder in rows.goals(connection, col(GoalRow.id).in_([root.goal.id, root.goal.schedule])):
        with rows.changing(connection, holder.id) as tree:
            tree.goal.allowed = tuple(dict.fromkeys([*tree.goal.allowed, *question.rules]))
    team = {node.goal.id for node in root}
    waiting = rows.questions(connection, rows.is_open())
    near = (other for other in waiting if other.goal in team or (in_project and other.project == question.project))
    covered = (other.model_copy(update=_ALLOWED) for other in near if set() < set(other.rules) <= set(question.rules))
    return [other for other in covered if rows.answer(connection, other)]


def _rules_of(project: Path, here: Config) -> Rules:
    return Rules(load_config(project, project=project, environment=here.environment))


def _load_clean_up() -> Callable[[Path, Store], Awaitable[None]]:
    from .merge_recovery import clean_up

    return clean_up


def _worktrees_of(goal: Goal, here: Config) -> "Worktrees":
    from .worktrees import Worktrees

    return Worktrees(here, goal)


def _question(connection: Connection, prefix: str) -> GoalQuestion:
    return rows.questions(connection, col(QuestionRow.id) == rows.whole_id(connection, QuestionRow, prefix))[0]
