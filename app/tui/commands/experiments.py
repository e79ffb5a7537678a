"""The experimental slash commands, /evolve and /mind."""

import asyncio
import re
from functools import partial
from typing import TYPE_CHECKING

from ....agents.config import Config
from ....agents.errors import UsageError
from ....tools.common.text import reveal_controls
from .. import session_view
from ..context import TuiContext

if TYPE_CHECKING:
    from ....agents.evolve.cycle import Cycle
    from ....agents.evolve.keeping import Keeping


async def evolve(ui: TuiContext, words: str) -> None:
    """Experimental: try one improvement to Aries: /evolve [LEVEL [TASKS]], or approve N, or rollback"""
    ui.require_own_idle()
    if found := re.fullmatch(r"approve\s+([0-9]{1,9})", words := words.strip()):
        return await _offer(ui, int(found[1]))
    if words == "rollback":
        return await _change(ui, "roll_back", None)
    if not (found := re.fullmatch(r"(?:([123])(?:\s+(.+))?)?", words)):
        raise UsageError("Write /evolve, /evolve 2, /evolve 3, /evolve approve N or /evolve rollback.")
    level, tasks = int(found[1] or 1), [found[2]] if found[2] else []

    def progress(line: str) -> None:
        ui.do(partial(ui.say, line, ""))

    def load_cycle(config: Config) -> "Cycle":
        from ....agents.evolve.cycle import Cycle, CycleOptions

        return Cycle(config, CycleOptions(level, tasks), progress)

    async def work() -> None:
        config = await ui.reloaded_config(model=ui.agent.model_name, max_time=None, max_cost=None)
        if not (entry := await (await asyncio.to_thread(load_cycle, config)).run()):
            progress("No failure has come up twice in this project, so there is nothing to try.")
            return
        progress(f"Attempt {entry.number}: {entry.outcome}. {entry.reason}")
        if entry.outcome == "won":  # No dialog opens by itself, where typing could answer it.
            progress(f"Nothing has changed yet. /evolve approve {entry.number} shows the diff.")

    return ui.runs.background_task("evolving", work)


async def _offer(ui: TuiContext, number: int) -> None:
    keeping = await asyncio.to_thread(_load_keeping, ui.config)
    attempt, candidate = await keeping.waiting(number)
    keys = {"k": ("keep it", "keep"), "d": ("decline", "decline")}
    choices = {key: (label, partial(_change, ui, act, number)) for key, (label, act) in keys.items()}
    await ui.confirm("Change Aries?", f"{attempt.reason}\n\n{reveal_controls(candidate.diff)}", choices)


async def _change(ui: TuiContext, act: str, number: int | None) -> None:
    ui.require_own_idle()
    keeping = await asyncio.to_thread(_load_keeping, ui.config)
    entry = await getattr(keeping, act)(number)
    await session_view.reconfigure(ui, await ui.reloaded_config())
    # The prompt of a session is frozen, and a tool is found without it.
    later = " It counts from the next session on; /clear starts one." * (entry.level < 3 and act != "decline")
    await ui.say(f"{entry.reason}{later}")


def _load_keeping(config: Config) -> "Keeping":
    from ....agents.evolve.keeping import Keeping

    return Keeping(config)


async def mind(ui: TuiContext, words: str) -> None:
    """Experimental: show the inner state; /mind keep or /mind forget for its model of you"""
    if (wish := words.strip().lower()) not in ("", "keep", "forget"):
        raise UsageError("Write /mind, /mind keep or /mind forget.")
    config, events = ui.config, await ui.agent.store.events(ui.shown_session)

    def describe() -> str:
        from ....agents.mind import profile, report, state

        found = state.Mind(events)
        if wish == "keep":
            profile.keep(config, found.user)
        elif wish:
            profile.forget(config)
        return report.report(found, profile.read(config))

    await ui.say(await asyncio.to_thread(describe), "")
