"""The board: what a goal's team has found, each with who found it, and on what it rests."""

import time
from collections.abc import Callable
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, insert, select
from sqlmodel import col

from ...tools import Tool, ToolContext, ToolResult, tool
from ...tools.common.text import clip, one_line
from ...tools.contract import Record
from ..scheduling.model import Goal, new_id, source_of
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
    text, author = f"“{one_line(goal.text, 100)}” {said}", goal.role or goal.peer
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
