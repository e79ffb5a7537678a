"""Slash commands for work beyond the conversation: goals, and the day's briefing."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ....agents.errors import AriesError, UsageError
from ....agents.loop.runtime import Runtime
from ....agents.views import describe
from ....tools.common.text import one_line
from ....tools.common.untrusted import marked
from ....widgets.styles import WARN
from ..context import TuiContext
from ..presenters.goals import GoalPresenter

if TYPE_CHECKING:
    from ....agents.goals.briefing import Briefing

_WITH_ID = ("show", "follow", "diff", "pause", "resume", "cancel", "remove")
_ALONE = ("list", "team", "worker")
# By the name of each option of `aries goal add`: the setting that it gives, if it is one.
_OPTIONS = {"priority": "", "cron": "", "role": "", "peer": "", "ctx": "num_ctx", "allow": "allow_commands"} | {
    name: name.replace("-", "_") for name in ("verify", "mode", "model", "effort", "max-calls", "max-cost", "max-time")
}
_OPTION = rf"""--({"|".join(_OPTIONS)})[= ]\s*("[^"]*"|'[^']*'|\S+)"""


async def goal(ui: TuiContext, words: str) -> None:
    """Work in the background: /goal TEXT, or a subcommand of `aries goal`, such as list, follow ID or diff ID"""
    goals = ui.get(GoalPresenter)
    first, *rest = words.split(maxsplit=2) or ["list"]
    verb = first.lower()
    takes_id = verb in (*_WITH_ID, "tell")
    # "/goal remove the dead code" is a goal.
    has_id = takes_id and bool(rest) and await goals.knows(rest[0])
    if verb in _ALONE and (not rest or (verb == "worker" and rest in (["start"], ["install"]))):
        await {"list": goals.list_all, "team": goals.show_team, "worker": goals.offer_worker}[verb]()
    elif (verb in _WITH_ID and len(rest) == 1) or (verb == "tell" and has_id and rest[1:]):
        await goals.act(verb, *rest)
    elif takes_id and (has_id or not rest[1:] or re.fullmatch(r"(?=.*\d)[0-9a-f]{4,12}", rest[0])):
        raise UsageError(f"Write /goal {verb} ID{' TEXT' * (verb == 'tell')}, with an id that /goal list shows.")
    elif verb in (*_ALONE, "help", "--help") and (not rest[1:] or rest[0].startswith("--")):
        raise UsageError(f"/goal takes a text, or add, {', '.join(_ALONE)}, tell ID TEXT, or {', '.join(_WITH_ID)} ID.")
    else:
        await _add(ui, words.strip()[len(first) :] if verb == "add" else words)


async def _add(ui: TuiContext, words: str) -> None:
    goals, service = ui.get(GoalPresenter), await ui.get(GoalPresenter).service()
    from ....agents.scheduling.model import Order

    options, text = _options_in(words)
    priority, cron, role, peer = (options.pop(name, [""])[-1] for name in ("priority", "cron", "role", "peer"))
    if not re.fullmatch(r"(-?[0-9]{1,9})?", priority):
        raise UsageError("--priority takes a whole number.")
    agent = ui.agent
    flags: dict[str, Any] = {"mode": agent.gate.mode}
    flags |= {_OPTIONS[name]: _typed(name, values) for name, values in options.items()}
    config = await ui.reloaded_config(**flags)
    if "model" not in flags:
        config = replace(config, settings=config.settings.model_copy(update={"model": agent.model_name}))
    added = await service.add(config, Order(text, int(priority or 0), cron, role, peer, asked_in=agent.session.id))
    done = "Scheduled" if added.cron else "Queued"
    await ui.say(f"{done} goal {added.id}, in {config.mode} mode: {one_line(added.text, 100)}")
    await goals.note_missing_worker()
    await goals.refresh()


def _options_in(words: str) -> tuple[dict[str, list[str]], str]:
    """They stand before the text, or after it if that is in quotation marks."""
    options: dict[str, list[str]] = defaultdict(list)

    def take_options(rest: str) -> str:
        while found := re.match(rf"\s*(?:--yolo\b|{_OPTION})", rest):
            options[found[1] or "mode"].append(re.sub(r"""^(["'])(.*)\1$""", r"\2", found[2] or "yolo", flags=re.S))
            rest = rest[found.end() :]
        if rest.lstrip().startswith("--"):
            raise UsageError(f"/goal takes --yolo, and a value after {', '.join(f'--{name}' for name in _OPTIONS)}.")
        return rest.strip()

    text = take_options(words)
    quoted = re.fullmatch(r"""(["'])(.*?)\1((?:\s+--.*)?)""", text, re.DOTALL)
    if quoted and take_options(quoted[3]):
        raise UsageError("Only options may follow a goal in quotation marks.")
    if not quoted and re.search(rf"\s(?:--yolo|{_OPTION})$", text):
        raise UsageError("That ends in an option. Put options before the goal, or the goal in quotation marks.")
    return options, quoted[2] if quoted else text


def _typed(name: str, values: list[str]) -> object:
    if name == "allow":
        return values
    if not name.startswith(("ctx", "max-")):
        return values[-1]
    try:
        return (int if name in ("ctx", "max-calls") else float)(values[-1])
    except ValueError:
        raise UsageError(f"--{name} takes a number.") from None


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
