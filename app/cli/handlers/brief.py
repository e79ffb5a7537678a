"""`aries brief`."""

from contextlib import aclosing

from pydantic_core import to_jsonable_python

from ....agents.config import Config
from ....agents.errors import AriesError
from ....agents.goals.briefing import gather
from ....agents.loop.runtime import Runtime
from ....agents.views import describe
from ...output import print_json, print_text, tell


async def brief(config: Config, *, as_json: bool, with_plan: bool) -> int:
    for warning in config.warnings if config.has_project else ():
        tell(f"warning: {warning}")
    async with aclosing(Runtime(config)) as runtime:
        briefing = await gather(runtime)
        if not as_json:  # Before the model is asked, which may take a while.
            print_text(briefing.day)
        if with_plan:
            await briefing.rank(runtime)
        if not as_json and briefing.rest:
            print_text(f"\n{briefing.rest}")
        try:
            plan, cost = await briefing.plan(runtime) if with_plan else ("", 0)
        except AriesError as error:
            plan, cost = "", briefing.ranking.cost
            briefing.problems.append(f"There is no plan. {error}")
            if not as_json:
                print_text(f"! {briefing.problems[-1]}")
    if as_json:
        rest = {"date": briefing.clock.today, "problems": briefing.problems, "plan": plan or None}
        print_json(to_jsonable_python(briefing.data | rest))
    elif plan:
        print_text(f"\nPlan\n{plan}")
    if cost:
        tell(f"It cost {describe.dollars(cost)}.")
    return 0
