"""Keeping what a local model knows from the cloud models in its team, until the user agrees."""

from sqlmodel import col

from ...tools import Preview
from .. import events as ev
from ..agent.agent import Agent
from ..loop.model_selector import is_local
from ..store.sessions import read_events
from . import rows
from .tables import QuestionRow
from .turn import GoalTurn


async def local_lead(turn: GoalTurn) -> str:
    """The local model that has led the whole goal, if one has."""
    store, session = turn.store, turn.root.goal.session
    log = await store.read(lambda connection: read_events(store.database, connection, session, kinds=["epoch_started"]))
    return next((event.model for event in reversed(log) if isinstance(event, ev.EpochStarted) and event.local), "")


async def settle_model(turn: GoalTurn, agent: Agent, lead: str) -> None:
    """Before a subgoal's run. A no gives the work to the local `lead`. Raises ParkedError to wait for the answer."""
    model = await agent.selector.choose(agent.session.state)
    if model.name != lead and not await is_local(model) and not await _is_allowed(turn, model.name, lead):
        turn.goal.model = (await agent.switch_model(lead)).name


async def _is_allowed(turn: GoalTurn, model: str, lead: str) -> bool:
    """One answer holds for all of the goal."""
    key, team = f"cloud {model}", col(QuestionRow.goal).in_([node.goal.id for node in turn.root])
    answered = col(QuestionRow.decision).in_(("allowed", "denied"))
    earlier = await turn.store.read(lambda connection: rows.questions(connection, team, answered))
    text = (
        f"This goal has been local. {model}, a cloud model, would be sent the goal, its subgoals and the team's board, "
        f"with whatever {lead} has put there from private memories. If you say no, {lead} does the work.\n\n"
        f"{turn.goal.text}"
    )
    preview = Preview(kind="text", text=text)
    asked = ev.ApprovalRequested(
        call_id="", name="cloud_model", reason=f"lets {model} work on this goal", preview=preview, digest=""
    )
    question = next((question for question in earlier if question.key == key), None) or await turn.ask(asked, key)
    return question.decision == "allowed"
