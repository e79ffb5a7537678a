"""The two goals that are no run: the briefing and the dream."""

from contextlib import aclosing

from ..agent.features import AgentMemory
from ..errors import AriesError
from ..loop.runtime import Runtime
from .briefing import gather
from .model import GoalOutcome
from .turn import GoalTurn


async def do_job(turn: GoalTurn) -> None:
    if turn.goal.text == "/dream":
        async with AgentMemory.open(turn.config, turn.store) as memory:
            dream = await memory.dream()
        text, trouble, cost = "\n".join(dream.lines), dream.trouble, dream.cost
    else:
        async with aclosing(Runtime(turn.config)) as runtime:
            text, trouble, cost = await _brief(runtime)
    turn.goal.spent = {"max_cost": cost}
    await turn.end("answered", GoalOutcome(answer=text, reason=trouble))


async def _brief(runtime: Runtime) -> tuple[str, str, float]:
    briefing = await gather(runtime)
    try:
        plan, cost = await briefing.plan(runtime)
    except AriesError as error:
        return briefing.text, f"There is no plan. {error}", 0
    return briefing.text + f"\n\nPlan\n{plan}" * bool(plan), "", cost or 0
