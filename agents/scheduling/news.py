"""What the user is told of a goal unasked. It is posted in the transaction that makes it true. It blocks."""

import time

from sqlalchemy import Connection

from ...tools.common.text import one_line
from ..events import SUCCESSES
from ..notices import outbox
from .model import Goal, GoalQuestion, Tree


def post_end(connection: Connection, goal: Goal) -> None:
    """Not of a subgoal, of what the user has cancelled, or of a dream that went well in the night."""
    went_well = goal.stage in SUCCESSES
    if goal.parent or goal.stage == "interrupted" or (goal.text == "/dream" and went_well):
        return
    is_briefing = goal.text == "/brief" and went_well
    title = "Your briefing" if is_briefing else f"Goal {Tree(goal).word}: {one_line(goal.text, 100)}"
    said = (goal.outcome.answer, goal.outcome.reason) if went_well else (goal.outcome.reason, goal.outcome.answer)
    parts = (*said, f"`aries goal show {goal.id}` has all of it.")
    seconds = outbox.DAY * (1 if goal.schedule else 7)
    body = "\n".join(filter(None, parts))
    outbox.post(connection, f"goal {goal.id} {goal.turn}", title, body, goal.project, seconds=seconds)


def withdraw_end(connection: Connection, goal: str) -> None:
    outbox.withdraw(connection, f"goal {goal} ")


def post_question(connection: Connection, question: GoalQuestion) -> None:
    """Without its preview, which may hold any of the project's files."""
    body = (
        f"Goal {question.goal} waits: {question.tool} {one_line(question.reason, 300)}.\n"
        f"`aries approvals` shows it, and `aries approve {question.id}` allows it."
    )
    seconds = question.expires - time.time()
    outbox.post(
        connection, f"approval {question.id}", "An approval is waiting", body, question.project, seconds=seconds
    )


def withdraw_question(connection: Connection, question: GoalQuestion) -> None:
    outbox.withdraw(connection, f"approval {question.id}")
