"""Slash commands for work beyond the conversation: goals, and the day's briefing."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ....agents.errors import AriesError, UsageError
from ....agents.loop.runtime import Runtime
from ....agents.views import describe
from ....tools.common.untrusted import marked
from ....widgets.styles import WARN
from ..context import TuiContext
from ..presenters.goals import GoalPresenter, goal_lines

if TYPE_CHECKING:
    from ....agents.goals.briefing import Briefing

_VERBS = ("show", "pause", "resume", "cancel")


async def goal(ui: TuiContext, words: str) -> None:
    """Queue work for the background: /goal [--priority N] [--cron "…"] TEXT, or show, pause, resume or cancel ID"""
    goals, service = ui.get(GoalPresenter), await ui.get(GoalPresenter).service()
    from ....agents.scheduling.describe import standing
    from ....agents.scheduling.model import Order

    if change := re.fullmatch(rf"({'|'.join(_VERBS)})\s+([0-9a-f]{{1,12}})", words.strip(), re.IGNORECASE):
        return await goals.act(change[1].lower(), change[2])
    if words.strip().lower() == "worker":
        return await goals.offer_worker()
    if not words.strip():
        trees = (await service.trees(ui.config.project))[-20:]
        lines = [f"{each.goal.id}  {goal_lines(each)[0].text}  {standing(each)}" for each in trees]
        return await ui.say("\n".join(lines) or "There are no goals yet. /goal TEXT queues one.", "")
    options, text = _options_in(words)
    if not re.fullmatch(r"-?[0-9]{1,9}", priority := options.get("priority", "0")):
        raise UsageError("--priority takes a whole number.")
    config, agent = ui.config, ui.agent
    cron, role, peer = (options.get(name, "") for name in ("cron", "role", "peer"))
    order = Order(text, int(priority), cron, role, peer, asked_in=agent.session.id)
    settings = config.settings.model_copy(update={"model": agent.model_name})
    added = await service.add(
        replace(config, settings=settings, flags={**config.flags, "mode": agent.gate.mode}), order
    )
    await ui.say(f"{'Scheduled' if added.cron else 'Queued'} goal {added.id}, in {agent.gate.mode} mode.")
    await goals.note_missing_worker()
    return await goals.refresh()


def _options_in(words: str) -> tuple[dict[str, str], str]:
    options = {}
    while found := re.match(r"""\s*--(priority|cron|role|peer)[= ]\s*("[^"]*"|'[^']*'|\S+)""", words):
        options[found[1]], words = found[2].strip("\"'"), words[found.end() :]
    if words.lstrip().startswith("--"):
        raise UsageError("/goal takes --priority, --cron, --role and --peer. `aries goal add` has the rest.")
    return options, words


async def brief(ui: TuiContext, _: str) -> None:
    """Show today's events, urgent mail and tasks, with a plan"""
    ui.require_own_idle()

    async def work() -> None:
        agent = ui.agent
        gather, source = await asyncio.to_thread(_load_briefing)
        briefing = await gather(agent.runtime)
        await ui.say(briefing.day, "")
        if briefing.unread:
            with suppress(AriesError):  # The ranking then says why it has no model.
                await agent.choose_model()
            await briefing.rank(agent.runtime)
        if briefing.rest:
            await ui.say(briefing.rest, "")
        told = f"The user has read this briefing:\n{marked(briefing.text, source)}"
        agent.inbox.set_aside(told, "the briefing", source)
        try:
            await agent.choose_model()
            plan, cost = await briefing.plan(agent.runtime)
        except AriesError as error:
            await ui.say(f"! There is no plan. {error}", WARN)
            return
        if plan:
            await ui.say(f"Plan\n{plan}" + f"\nIt cost {describe.dollars(cost)}." * bool(cost), "")

    ui.runs.background_task("briefing", work)


def _load_briefing() -> tuple[Callable[[Runtime], Awaitable["Briefing"]], str]:
    from ....agents.goals.briefing import SOURCE, gather

    return gather, SOURCE
