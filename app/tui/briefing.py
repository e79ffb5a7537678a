import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ...agents.errors import AriesError
from ...agents.loop.runtime import Runtime
from ...agents.views import describe
from ...tools.common.untrusted import marked
from ...widgets.styles import WARN

if TYPE_CHECKING:
    from ...agents.goals.briefing import Briefing
    from .controller import Controller


async def brief(controller: "Controller", _: str) -> None:
    """Show today's events, urgent mail and tasks, with a plan"""
    controller.require_own_idle()

    async def work() -> None:
        agent = controller.agent
        gather, source = await asyncio.to_thread(_load)
        briefing = await gather(agent.runtime)
        await controller.say(briefing.text, "")
        told = f"The user has read this briefing:\n{marked(briefing.text, source)}"
        agent.inbox.set_aside(told, "the briefing", source)
        try:
            await agent.choose_model()
            plan, cost = await briefing.plan(agent.runtime)
        except AriesError as error:
            await controller.say(f"! There is no plan. {error}", WARN)
            return
        if plan:
            await controller.say(f"Plan\n{plan}" + f"\nIt cost {describe.dollars(cost)}." * bool(cost), "")

    controller.errand("briefing", work)


def _load() -> tuple[Callable[[Runtime], Awaitable["Briefing"]], str]:
    from ...agents.goals.briefing import SOURCE, gather

    return gather, SOURCE
