"""The model's ways of steering its run: a plan, a blocker, and a question to the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ...tools import ToolContext, ToolResult, tool
from ...tools.contract import Question
from ..events import BlockerNamed, Event, PlanRecorded, Step

MAX_ITEMS = 200

Sentence = Annotated[str, Field(min_length=1, max_length=4000)]
Sentences = Annotated[tuple[Sentence, ...], Field(max_length=MAX_ITEMS)]


@dataclass(frozen=True)
class CoreResult(ToolResult):
    """The result of a tool that acts on the session: its events are logged with it."""

    events: Sequence[Event] = ()


@tool(namespace="core", intents=lambda: ())
async def plan(
    context: ToolContext,
    objective: Sentence,
    steps: Annotated[tuple[Step, ...], Field(max_length=MAX_ITEMS)],
    constraints: Sentences = (),
    remember: Sentences = (),
) -> ToolResult:
    """Record a plan for a job of several steps. A step's `kind` and `target` name its proof; `dropped` is a reason."""
    recorded = PlanRecorded(objective=objective, steps=steps, constraints=constraints, remember=remember)
    return CoreResult("The plan is recorded.", events=[recorded])


@tool(namespace="core", intents=lambda: ())
async def blocked(context: ToolContext, reason: Sentence) -> ToolResult:
    """End the run because the job cannot be done, saying why."""
    return CoreResult("The blocker is recorded.", events=[BlockerNamed(reason=reason)])


@tool(namespace="core", intents=lambda question, options: [Question(question, options)])
async def ask_user(
    context: ToolContext, question: Sentence, options: Annotated[tuple[Sentence, ...], Field(max_length=20)] = ()
) -> ToolResult:
    """Ask the user what only they can decide."""
    return ToolResult("Only a run can wait for an answer.", ok=False)


LEDGER_TOOLS = (plan, blocked, ask_user)
