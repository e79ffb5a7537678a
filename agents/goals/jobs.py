"""The two goals that are no run: the briefing and the dream."""

from contextlib import aclosing

from ..errors import AriesError
from ..loop.runtime import Outfit
from ..memory.dream.dreamer import Dreamer
from .briefing import gather
from .model import Outcome
from .turn import Turn


async def do_job(turn: Turn) -> None:
    async with aclosing(Outfit(turn.config)) as outfit:
        if turn.goal.text == "/dream":
            library = await outfit.memory.use(lambda library: library)
            dream = await Dreamer(library, turn.store, lambda: outfit.lineup.choose(outfit.log.state)).dream()
            text, trouble, cost = "\n".join(dream.lines), dream.trouble, dream.cost
        else:
            text, trouble, cost = await _brief(outfit)
    turn.goal.spent = {"max_cost": cost}
    await turn.end("answered", Outcome(answer=text, reason=trouble))


async def _brief(outfit: Outfit) -> tuple[str, str, float]:
    briefing = await gather(outfit)
    try:
        plan, cost = await briefing.plan(outfit)
    except AriesError as error:
        return briefing.text, f"There is no plan. {error}", 0
    return briefing.text + f"\n\nPlan\n{plan}" * bool(plan), "", cost or 0
