"""Slash commands that show changes, prove them and take them back."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.config import Config, load_config
from ....agents.errors import UsageError
from ....agents.memory import views
from ....agents.session.rewinds import surviving
from ....tools.common.text import counted, one_line
from ....widgets.dialogs import Diffs
from ....widgets.styles import MUTED, WARN
from .. import session_view
from ..context import TuiContext
from ..presenters.history import HistoryPresenter
from ..presenters.memory import MemoryPresenter
from ..presenters.plan import PlanPresenter

if TYPE_CHECKING:
    from ....agents.proof.change import Change
    from ....agents.proof.receipt import Receipt
    from ....agents.workspace.reversal import Reversal
    from ....agents.workspace.undo import UndoProposal

MAX_PROMPTS_OFFERED = 100

_UNFINISHED = "Some files could not be written. Mend the cause, and try again."


async def undo(ui: TuiContext, _: str) -> None:
    """Take back the last run's file changes"""
    ui.require_own_idle()
    await _offer(ui, await ui.agent.undo.last_run())


async def redo(ui: TuiContext, _: str) -> None:
    """Take back the last undo"""
    ui.require_own_idle()
    await _offer(ui, await ui.agent.undo.redo())


async def diff(ui: TuiContext, _: str) -> None:
    """Show this session's changes"""
    if diffs := await ui.agent.undo.diffs(ui.viewing or ui.agent.session.id):
        await ui.app.push_screen(Diffs(f"{counted(len(dict(diffs)), 'file')} changed in this session", diffs))
    else:
        await ui.say("This session has no changes that still stand.")


async def rewind(ui: TuiContext, _: str) -> None:
    """Go back to before a message, files and conversation together"""
    ui.require_own_idle()
    log = surviving(await ui.agent.store.events(ui.agent.session.id))
    starts = [event for event in reversed(log) if isinstance(event, ev.RunStarted)][:MAX_PROMPTS_OFFERED]
    if not starts:
        raise UsageError("This session has no message to go back to yet.")
    choices = {f"{n}. {one_line(each.prompt, 90)}": each for n, each in enumerate(starts, 1)}
    await ui.pick(
        "Rewind to before",
        [(label, "") for label in choices],
        "The newest is first. You will see what changes before anything does.",
        lambda label: _offer_rewind(ui, choices[label]),
    )


async def stats(ui: TuiContext, _: str) -> None:
    """Show how each model's edits have ended"""
    from ....agents.views.edit_stats import edit_stats

    await ui.say(await edit_stats(ui.agent.store), "")


async def _offer(ui: TuiContext, proposal: "UndoProposal") -> None:
    async def carry_out() -> None:
        if changed := await _apply(ui, proposal):
            act = "restored your changes to" if proposal.redo else "undid your changes to"
            await ui.agent.sessions.mention(f"The user {act} {one_line(', '.join(changed), 500)}.")

    await ui.confirm(proposal.heading, _listing(proposal), {"y": ("go ahead", carry_out)})


async def _offer_rewind(ui: TuiContext, start: ev.RunStarted) -> None:
    proposal = await ui.agent.undo.since(start.session, start.seq)
    since = await ui.agent.store.events(start.session, start=start.seq)
    has_changed = any(isinstance(event, ev.RunFinished) and event.changed for event in surviving(since))
    stay = "The files stay as they are. This session has no checkpoint left for what was changed."
    files = _listing(proposal) if proposal else stay if has_changed else "No files have to change."
    text = f"The model forgets this message and all that followed it, and so does memory.\n\n{files}"
    go_back = partial(_rewind, ui, start, proposal)
    await ui.confirm(f'Rewind to before "{one_line(start.prompt, 60)}"', text, {"y": ("go ahead", go_back)})


async def _rewind(ui: TuiContext, start: ev.RunStarted, proposal: "UndoProposal | None") -> None:
    ui.require_own_idle()
    done = await ui.agent.undo.apply(proposal) if proposal else None
    if done and done.failed:
        await ui.say("\n".join([_UNFINISHED, *_lines(done)]))
        return
    forgetter = await ui.get(HistoryPresenter).forgetter()
    taught = views.unlearning(await forgetter.rewind(ui.agent.sessions, start.seq))
    ui.get(MemoryPresenter).refresh()
    await session_view.enter_session(ui)
    await ui.say("\n".join(["Rewound.", *taught, *(_lines(done) if done else ())]))
    ui.composer.give_back(start.prompt)


async def _apply(ui: TuiContext, proposal: "UndoProposal") -> list[str]:
    ui.require_own_idle()
    done = await ui.agent.undo.apply(proposal)
    heading = "Redone." if proposal.redo else "Undone. /redo takes this back."
    await ui.say("\n".join([_UNFINISHED if done.failed else heading, *_lines(done)]))
    ui.get(PlanPresenter).refresh()
    return list(done.verbs)


def _listing(proposal: "UndoProposal") -> str:
    from ....agents.workspace.undo import listing

    return "\n".join(listing(proposal.reversal))


def _lines(done: "Reversal") -> list[str]:
    from ....agents.workspace.undo import listing

    return listing(replace(done, unsure=set()))


async def prove(ui: TuiContext, ref: str) -> None:
    """Show which tests prove the changes since a commit: /prove [REF]"""
    ui.require_own_idle()

    async def work() -> None:
        prove_since = await asyncio.to_thread(load_prover)
        receipt, _ = await prove_since(ui.config, ref.strip() or "HEAD", ui.status.show_progress)
        await show_receipt(ui, receipt)

    ui.runs.background_task("proving", work)


def load_prover(
    hunk_seconds: float = 0,
) -> Callable[[Config, str, Callable[[str], None]], Awaitable[tuple["Receipt", "Change"]]]:
    """The imports take long enough to be felt, so a thread makes them."""
    from ....agents.proof.repository import Repository
    from ....agents.proof.work_tree import HUNK_BUDGET_SECONDS, Options, prove_work_tree

    async def prove_since(config: Config, ref: str, progress: Callable[[str], None]) -> tuple["Receipt", "Change"]:
        repository = await Repository.around(config.project, config.environment)
        difference = await repository.since(ref)
        if repository.root != config.project:
            config = await asyncio.to_thread(
                load_config, repository.root, project=repository.root, environment=config.environment
            )
        options = Options(hunk_budget=hunk_seconds or HUNK_BUDGET_SECONDS)
        return await prove_work_tree(config, difference, options, progress), difference.change

    return prove_since


async def show_receipt(ui: TuiContext, receipt: "Receipt") -> None:
    from ....agents.views.receipt import hunk_lines

    if receipt.verdict is None:
        await ui.say(f"There is nothing to prove: {receipt.summary} {receipt.since}.")
        return
    await ui.panes.conversation.show(receipt.as_event())
    is_gap = bool(receipt.hunks and (receipt.hunks.unnoticed or receipt.hunks.untried))
    await ui.say("\n".join(hunk_lines(receipt)), WARN if is_gap else MUTED)
