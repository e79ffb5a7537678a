"""`aries evolve`."""

import asyncio
from typing import Any

from ....agents import events as ev
from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.evolve.journal import AttemptEntry, AttemptJournal
from ....agents.evolve.keeping import Keeping
from ....tools import Preview
from ....tools.common.text import one_line, reveal_controls
from ...output import print_json, print_table, print_text, tell
from ...signals import cancel_on_stop
from ..asking import Terminal

NOTHING_TO_TRY = (
    "No failure has come up twice, so there is nothing to try. `aries eval --keep` and --from give it runs."
)


async def run_cycle(config: Config, wishes: dict[str, Any], *, as_json: bool) -> int:
    from ....agents.evolve.cycle import Cycle, CycleOptions

    cancel_on_stop()
    entry = await Cycle(config, CycleOptions(**wishes), tell).run()
    if not entry:
        print_json(None) if as_json else tell(NOTHING_TO_TRY)
        return 0
    _show(entry, as_json=as_json)
    if entry.outcome == "won" and Terminal().available and not as_json:
        return await decide(config, entry.number)
    if entry.outcome == "won":
        tell(f"Nothing has changed yet. Read it and decide with `aries evolve approve {entry.number}`.")
    return {"error": 1, "budget": 4}.get(entry.outcome, 0)


async def decide(config: Config, number: int) -> int:
    keeping, terminal = Keeping(config), Terminal()
    attempt, candidate = await keeping.waiting(number)
    if not terminal.available:
        raise UsageError("Only a person at a terminal can approve a change to Aries. No flag does.")
    preview = Preview(kind="diff", text=candidate.diff)
    question = ev.ApprovalRequested(
        call_id="", name="Aries", reason="would change itself", preview=preview, warning=attempt.reason, digest=""
    )
    answer = await terminal.ask(question, hint="y/N")
    _show(await (keeping.keep if answer and answer.allow else keeping.decline)(number), as_json=False)
    return 0


def show_log(config: Config, number: int | None, *, as_json: bool) -> int:
    journal = AttemptJournal(config)
    if number is not None:
        attempt, last = journal.attempt(number)
        _show(attempt, as_json=as_json)
        if not as_json:
            diff = reveal_controls(attempt.candidate.diff) if attempt.candidate else ""
            print_text(diff + f"\nIt has since been {last.outcome.replace('_', ' ')}." * bool(last.attempt))
    elif as_json:
        print_json([each.model_dump() for each in journal.entries()])
    elif entries := journal.entries():
        print_table([_row(each) for each in entries])
    else:
        tell("Aries has never tried to change itself.")
    return 0


def roll_back(config: Config, number: int | None, *, as_json: bool) -> int:
    _show(asyncio.run(Keeping(config).roll_back(number)), as_json=as_json)
    return 0


def _row(entry: AttemptEntry) -> tuple[str, ...]:
    about = f"attempt {entry.attempt}" if entry.attempt else entry.hypothesis
    return str(entry.number), entry.time[:16], f"level {entry.level}", entry.outcome, one_line(about, 90)


def _show(entry: AttemptEntry, *, as_json: bool) -> None:
    print_json(entry.model_dump()) if as_json else print_text(
        f"{entry.number}  {entry.outcome.upper()}  {entry.reason}"
    )
