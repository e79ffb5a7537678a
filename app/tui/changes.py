"""The slash commands that show changes and take them back."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.errors import UsageError
from ...agents.memory import views
from ...agents.session.rewinds import surviving
from ...tools.common.text import counted, one_line

if TYPE_CHECKING:
    from ...agents.workspace.reversal import Reversal
    from ...agents.workspace.undo import UndoProposal
    from .controller import Controller

MAX_PROMPTS_OFFERED = 100

_UNFINISHED = "Some files could not be written. Mend the cause, and try again."


async def undo(controller: "Controller", _: str) -> None:
    """Take back the last run's file changes"""
    controller.require_own_idle()
    await _offer(controller, await controller.agent.undo.last_run())


async def redo(controller: "Controller", _: str) -> None:
    """Take back the last undo"""
    controller.require_own_idle()
    await _offer(controller, await controller.agent.undo.redo())


async def diff(controller: "Controller", _: str) -> None:
    """Show this session's changes"""
    from ...widgets.dialogs import Diffs

    if diffs := await controller.agent.undo.diffs(controller.viewing or controller.agent.session.id):
        await controller.app.push_screen(Diffs(f"{counted(len(diffs), 'file')} changed", diffs))
    else:
        await controller.say("No run here has changes that still stand.")


async def rewind(controller: "Controller", _: str) -> None:
    """Go back to before a message, files and conversation together"""
    controller.require_own_idle()
    log = surviving(await controller.agent.store.events(controller.agent.session.id))
    starts = [event for event in reversed(log) if isinstance(event, ev.RunStarted)][:MAX_PROMPTS_OFFERED]
    if not starts:
        raise UsageError("This session has no message to go back to yet.")
    choices = {f"{n}. {one_line(each.prompt, 90)}": each for n, each in enumerate(starts, 1)}
    await controller.pick(
        "Rewind to before",
        [(label, "") for label in choices],
        "The newest is first. You will see what changes before anything does.",
        lambda label: _offer_rewind(controller, choices[label]),
    )


async def stats(controller: "Controller", _: str) -> None:
    """Show how each model's edits have ended"""
    from ...agents.views.edit_stats import edit_stats

    await controller.say(await edit_stats(controller.agent.store), "")


async def _offer(controller: "Controller", proposal: "UndoProposal") -> None:
    async def carry_out() -> None:
        if changed := await _apply(controller, proposal):
            act = "restored your changes to" if proposal.redo else "undid your changes to"
            await controller.agent.sessions.mention(f"The user {act} {one_line(', '.join(changed), 500)}.")

    await controller.confirm(proposal.heading, _listing(proposal), {"y": ("go ahead", carry_out)})


async def _offer_rewind(controller: "Controller", start: ev.RunStarted) -> None:
    proposal = await controller.agent.undo.since(start.session, start.seq)
    since = await controller.agent.store.events(start.session, start=start.seq)
    has_changed = any(isinstance(event, ev.RunFinished) and event.changed for event in surviving(since))
    stay = "The files stay as they are. This session has no checkpoint left for what was changed."
    files = _listing(proposal) if proposal else stay if has_changed else "No files have to change."
    text = f"The model forgets this message and all that followed it, and so does memory.\n\n{files}"
    go_back = partial(_rewind, controller, start, proposal)
    await controller.confirm(f'Rewind to before "{one_line(start.prompt, 60)}"', text, {"y": ("go ahead", go_back)})


async def _rewind(controller: "Controller", start: ev.RunStarted, proposal: "UndoProposal | None") -> None:
    controller.require_own_idle()
    done = await controller.agent.undo.apply(proposal) if proposal else None
    if done and done.failed:
        await controller.say("\n".join([_UNFINISHED, *_lines(done)]))
        return
    forgetter = await controller.archive.forgetter()
    taught = views.unlearning(await forgetter.rewind(controller.agent.sessions, start.seq))
    controller.memory.notice()
    await controller.enter_session()
    await controller.say("\n".join(["Rewound.", *taught, *(_lines(done) if done else ())]))
    controller.app.composer.give_back(start.prompt)


async def _apply(controller: "Controller", proposal: "UndoProposal") -> list[str]:
    controller.require_own_idle()
    done = await controller.agent.undo.apply(proposal)
    heading = "Redone." if proposal.redo else "Undone. /redo takes this back."
    await controller.say("\n".join([_UNFINISHED if done.failed else heading, *_lines(done)]))
    controller.proof.notice()
    return list(done.verbs)


def _listing(proposal: "UndoProposal") -> str:
    from ...agents.workspace.undo import listing

    return "\n".join(listing(proposal.reversal))


def _lines(done: "Reversal") -> list[str]:
    from ...agents.workspace.undo import listing

    return listing(replace(done, unsure=set()))
