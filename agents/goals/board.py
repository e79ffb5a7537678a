"""The board: what a goal's team has found, each with who found it, and on what it rests."""

import time
from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, insert, select
from sqlmodel import col

from ...tools import Tool, ToolContext, ToolResult, tool
from ...tools.common.text import clip, one_line
from ...tools.common.untrusted import marked
from ...tools.contract import Record
from .. import events as ev
from ..events import SUCCESSES
from ..scheduling.model import Goal, Tree, new_id, source_of
from ..scheduling.tables import FindingRow
from ..session.state import State
from ..store.sessions import Store
from ..views.describe import status_word

MAX_CHARACTERS = 4000
MAX_READ = 100


class Finding(Record):
    id: str = Field(default_factory=new_id)
    root: str
    goal: str
    role: str
    time: float = Field(default_factory=lambda: time.time())
    text: str
    # The status of the subgoal whose result it is. With none, it is only the author's claim.
    status: str = ""
    unproven: bool = False
    # Where the author says that it comes from, and whose untrusted text the author had read.
    origin: str = ""
    sources: tuple[str, ...] = ()

    def line(self, limit: int = MAX_CHARACTERS) -> str:
        word = status_word(self.status, unproven=self.unproven)
        about = [f"{self.role} in {self.goal}", word or "unchecked", self.origin and f"from {self.origin}"]
        return f"- [{', '.join(filter(None, about))}] {one_line(self.text, limit)}"


def result_of(goal: Goal) -> Finding:
    outcome = goal.outcome
    changed = f"Changed {', '.join(outcome.changed[:10])}." if outcome.changed else ""
    said = " ".join(filter(None, [outcome.reason, changed, clip(outcome.answer, MAX_CHARACTERS)]))
    text, author = f"{one_line(goal.text, 200)}: {said}", goal.role or goal.peer
    unproven = goal.stage == "answered" and outcome.unproven
    return Finding(
        root=goal.root, goal=goal.id, role=author, text=text, status=goal.stage, unproven=unproven, sources=goal.sources
    )


def post(connection: Connection, finding: Finding) -> None:
    row = finding.model_dump(include=set(FindingRow.model_fields)) | {"body": finding.model_dump_json()}
    connection.execute(insert(FindingRow), row)


async def findings(store: Store, root: str) -> list[Finding]:
    """The latest, oldest first."""
    query = select(col(FindingRow.body)).where(col(FindingRow.root) == root).order_by(col(FindingRow.time).desc())
    bodies = await store.read(lambda connection: list(connection.scalars(query.limit(MAX_READ))))
    return [Finding.model_validate_json(body) for body in reversed(bodies)]


def board_tools(store: Store, goal: Goal, state: Callable[[], State]) -> list[Tool]:
    @tool(namespace="goals", intents=lambda: ())
    async def board_post(
        context: ToolContext,
        text: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS)],
        origin: Annotated[str, Field(max_length=500)] = "",
    ) -> ToolResult:
        """Tell the team a fact that others need. `origin` is the file, command or address that shows it."""
        role, place, sources = goal.role or "lead", one_line(origin, 500), state().exposure.sources
        finding = Finding(root=goal.root, goal=goal.id, role=role, text=text, origin=place, sources=sources)
        await store.write(lambda connection: post(connection, finding))
        return ToolResult("It is on the board.")

    @tool(namespace="goals", intents=lambda: ())
    async def board_read(context: ToolContext) -> ToolResult:
        """Read what the team has found so far."""
        read = await findings(store, goal.root)
        return ToolResult(
            "\n".join(finding.line() for finding in read) or "The board is empty.", source=source_of(read)
        )

    return [board_post, board_read]


MAX_INTRODUCED = 8


def introduction(root: Tree, tree: Tree, role_prompt: str, found: Sequence[Finding]) -> list[ev.RuntimeMessage]:
    """What a subgoal's model is told first. Of the findings, the results that it waited for have priority."""
    goal, parts = tree.goal, [role_prompt]
    if goal.parent:
        parts.append(f"Your task is one part of this goal: {one_line(root[goal.parent].goal.text, 500)}")
    chosen = sorted(found, key=lambda finding: finding.goal in goal.after)[-MAX_INTRODUCED:]
    source = source_of([goal, *chosen])
    if lines := "\n".join(finding.line(1500 if finding.goal in goal.after else 300) for finding in chosen):
        parts.append(f"The team's board:\n{marked(lines, source) if source_of(chosen) else lines}")
    text = "\n\n".join(filter(None, parts))
    told = ev.RuntimeMessage(
        text=text, purpose="goal", summary=f"Briefed as {goal.role or 'lead'}", leads=True, source=source
    )
    return [told] if text or source else []


def subgoal_report(tree: Tree) -> ToolResult:
    """What a goal's model is told once its subgoals have ended."""
    goals = [child.goal for child in tree.children]
    lines, source = "\n".join(result_of(goal).line(2000) for goal in goals), source_of(goals)
    note = "The changes of a subgoal that failed are not in the project."
    note += " Your own earlier changes were dropped." if tree.goal.base else ""
    text = f"{marked(lines, source) if source else lines}\n{note}"
    return ToolResult(text, ok=all(goal.stage in SUCCESSES for goal in goals), source=source)
