"""/evolve: one cycle, and a kept change in force in this very session."""

import asyncio
import re
from functools import partial
from typing import TYPE_CHECKING

from ...agents.config import Config
from ...agents.errors import UsageError
from ...tools.common.text import reveal_controls

if TYPE_CHECKING:
    from ...agents.evolve.cycle import Cycle
    from ...agents.evolve.keeping import Keeping
    from .controller import Controller


async def evolve(controller: "Controller", words: str) -> None:
    """Experimental: try one improvement to Aries: /evolve [LEVEL [TASKS]], or approve N, or rollback"""
    controller.require_own_idle()
    if found := re.fullmatch(r"approve\s+([0-9]{1,9})", words := words.strip()):
        return await _offer(controller, int(found[1]))
    if words == "rollback":
        return await _change(controller, "roll_back", None)
    if not (found := re.fullmatch(r"(?:([123])(?:\s+(.+))?)?", words)):
        raise UsageError("Write /evolve, /evolve 2, /evolve 3, /evolve approve N or /evolve rollback.")
    level, tasks = int(found[1] or 1), [found[2]] if found[2] else []

    def progress(line: str) -> None:
        controller.do(partial(controller.say, line, ""))

    def load_cycle(config: Config) -> "Cycle":
        from ...agents.evolve.cycle import Cycle, CycleOptions

        return Cycle(config, CycleOptions(level, tasks), progress)

    async def work() -> None:
        config = await controller.reloaded(model=controller.agent.model_name, max_time=None, max_cost=None)
        if not (entry := await (await asyncio.to_thread(load_cycle, config)).run()):
            progress("No failure has come up twice in this project, so there is nothing to try.")
            return
        progress(f"Attempt {entry.number}: {entry.outcome}. {entry.reason}")
        if entry.outcome == "won":  # No dialog opens by itself, where typing could answer it.
            progress(f"Nothing has changed yet. /evolve approve {entry.number} shows the diff.")

    return controller.errand("evolving", work)


async def _offer(controller: "Controller", number: int) -> None:
    keeping = await asyncio.to_thread(_load_keeping, controller.config)
    attempt, candidate = await keeping.waiting(number)
    keys = {"k": ("keep it", "keep"), "d": ("decline", "decline")}
    choices = {key: (label, partial(_change, controller, act, number)) for key, (label, act) in keys.items()}
    await controller.confirm("Change Aries?", f"{attempt.reason}\n\n{reveal_controls(candidate.diff)}", choices)


async def _change(controller: "Controller", act: str, number: int | None) -> None:
    controller.require_own_idle()
    keeping = await asyncio.to_thread(_load_keeping, controller.config)
    entry = await getattr(keeping, act)(number)
    await controller.reconfigure(await controller.reloaded())
    # The prompt of a session is frozen, and a tool is found without it.
    later = " It counts from the next session on; /clear starts one." * (entry.level < 3 and act != "decline")
    await controller.say(f"{entry.reason}{later}")


def _load_keeping(config: Config) -> "Keeping":
    from ...agents.evolve.keeping import Keeping

    return Keeping(config)
