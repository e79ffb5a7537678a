import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from ...agents.errors import AriesError
from ...agents.views import describe
from ...widgets.styles import WARN

if TYPE_CHECKING:
    from .controller import Controller


async def brief(controller: "Controller", _: str) -> None:
    """Show today's events, urgent mail and tasks, with a plan"""
    controller.require_own_idle()

    async def work() -> None:
        module, agent = (
            await asyncio.to_thread(import_module, "...agents.goals.briefing", __package__),
            controller.agent,
        )
        briefing = await module.gather(agent.runtime)
        await controller.say(briefing.text, "")
        agent.set_aside(
            f"The user has read this briefing:\n{module.marked(briefing.text, module.SOURCE)}",
            "the briefing",
            module.SOURCE,
        )
        try:
            await agent.choose_model()
            plan, cost = await briefing.plan(agent.runtime)
        except AriesError as error:
            await controller.say(f"! There is no plan. {error}", WARN)
            return
        if plan:
            await controller.say(f"Plan\n{plan}" + f"\nIt cost {describe.dollars(cost)}." * bool(cost), "")

    controller.errand("briefing", work)
