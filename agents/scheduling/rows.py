"""Goals and their questions in the database. Everything here blocks, and runs in its caller's transaction."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update
from sqlmodel import col

from ..errors import NotFoundError, Remedy, UsageError
from ..store import lease
from . import news, stages
from .model import Goal, GoalQuestion, Tree
from .tables import GoalRow, QuestionRow, WorkerRow

_LISTERS = {
    GoalRow: ("goal", Remedy("`aries goal list` lists them.", "/goal list lists them.")),
    QuestionRow: ("approval", Remedy("`aries approvals` lists them.", "It may have been answered elsewhere.")),
}


def goals(connection: Connection, *conditions: ColumnElement[bool]) -> list[Goal]:
    """Oldest first."""
    query = select(col(GoalRow.body)).where(*conditions).order_by(col(GoalRow.created), col(GoalRow.id))
    return [Goal.model_validate_json(body) for body in connection.scalars(query)]


def most_urgent(connection: Connection, *conditions: ColumnElement[bool], limit: int) -> list[Goal]:
    query = select(col(GoalRow.body)).where(*conditions).order_by(col(GoalRow.priority).desc(), col(GoalRow.created))
    return [Goal.model_validate_json(body) for body in connection.scalars(query.limit(limit))]


def trees(connection: Connection, *conditions: ColumnElement[bool]) -> list[Tree]:
    nodes = {goal.id: Tree(goal) for goal in goals(connection, *conditions)}
    for node in nodes.values():
        if not lease.is_held(node.goal.worker, math.inf):
            node.goal.worker = ""
        if node.goal.parent:
            nodes[node.goal.parent].children.append(node)
    return [node for node in nodes.values() if not node.goal.parent]


def tree_around(connection: Connection, goal: str, *, locked: bool = False) -> Tree:
    root = connection.scalar(select(col(GoalRow.root)).where(col(GoalRow.id) == goal))
    if locked:  # The root's row stands for the whole tree.
        connection.execute(select(col(GoalRow.id)).where(col(GoalRow.id) == root).with_for_update())
    if not (found := trees(connection, col(GoalRow.root) == root)):
        raise NotFoundError(f"Goal {goal} has been removed.")
    return found[0]


@contextmanager
def changing(connection: Connection, goal: str) -> Iterator[Tree]:
    """The whole tree that `goal` is in. What is done to it is saved, with its consequences."""
    tree = tree_around(connection, goal, locked=True)
    before = {node.goal.id: _row(node.goal) for node in tree}
    yield tree
    stages.advance(tree)
    for member in (node.goal for node in tree):
        if member.id not in before:
            add(connection, member)
        elif (row := _row(member)) != before[member.id]:
            connection.execute(update(GoalRow).where(col(GoalRow.id) == member.id), row)
            if member.is_over and before[member.id]["stage"] != member.stage:
                news.post_end(connection, member)
            if member.is_over:
                for question in questions(connection, col(QuestionRow.goal) == member.id, is_open()):
                    _decide(connection, question.model_copy(update={"decision": "withdrawn"}))


def add(connection: Connection, goal: Goal) -> None:
    connection.execute(insert(GoalRow), _row(goal))


def whole_id(connection: Connection, table: type[GoalRow] | type[QuestionRow], prefix: str) -> str:
    (noun, lister), wanted = _LISTERS[table], prefix.strip().lower()
    query = select(col(table.id)).where(col(table.id).startswith(wanted, autoescape=True)).limit(5)
    found = list(connection.scalars(query)) if wanted and wanted.isprintable() and len(wanted) < 100 else []
    if not found:
        raise NotFoundError(f"There is no {noun} {prefix[:80]!r}.", lister)
    if len(found) > 1:
        raise UsageError(f"{prefix!r} could be {' or '.join(found)}. Give more of the id.")
    return str(found[0])


def is_open() -> ColumnElement[bool]:
    return col(QuestionRow.decision) == ""


def questions(connection: Connection, *conditions: ColumnElement[bool]) -> list[GoalQuestion]:
    query = select(col(QuestionRow.body)).where(*conditions).order_by(col(QuestionRow.expires))
    return [GoalQuestion.model_validate_json(body) for body in connection.scalars(query)]


def ask(connection: Connection, question: GoalQuestion) -> None:
    connection.execute(insert(QuestionRow), _question_row(question))
    news.post_question(connection, question)


def answer(connection: Connection, question: GoalQuestion) -> bool:
    """Save its decision and queue its goal, unless somebody was quicker."""
    with changing(connection, question.goal) as tree:
        if (is_first := _decide(connection, question)) and tree[question.goal].goal.stage == "asking":
            stages.queue(tree[question.goal].goal)
    return is_first


def overdue(connection: Connection) -> list[GoalQuestion]:
    return questions(connection, is_open(), col(QuestionRow.expires) <= time.time())


def expire(connection: Connection, late: Iterable[GoalQuestion]) -> None:
    for question in late:
        answer(connection, question.model_copy(update={"decision": "expired"}))


def _decide(connection: Connection, question: GoalQuestion) -> bool:
    news.withdraw_question(connection, question)
    undecided = update(QuestionRow).where(col(QuestionRow.id) == question.id, is_open())
    return bool(connection.execute(undecided, _question_row(question)).rowcount)


def _row(goal: Goal) -> dict[str, Any]:
    return goal.model_dump(include=set(GoalRow.model_fields)) | {"body": goal.model_dump_json()}


def _question_row(question: GoalQuestion) -> dict[str, Any]:
    return question.model_dump(include=set(QuestionRow.model_fields)) | {"body": question.model_dump_json()}


def renew_worker(connection: Connection, worker: str) -> None:
    remove_worker(connection, worker)
    connection.execute(insert(WorkerRow), {"holder": worker, "held_until": lease.expiry(connection)})


def remove_worker(connection: Connection, worker: str) -> None:
    long_dead = select(col(WorkerRow.holder)).where(col(WorkerRow.held_until) < lease.clock(connection) - 3600)
    gone = [worker, *connection.scalars(long_dead.with_for_update(skip_locked=True))]
    connection.execute(delete(WorkerRow).where(col(WorkerRow.holder).in_(gone)))


def living_workers(connection: Connection) -> set[str]:
    """One on this machine is known to be dead at once."""
    now, beats = lease.clock(connection), connection.execute(select(WorkerRow))
    return {row.holder for row in beats if lease.is_held(row.holder, row.held_until, now)}
