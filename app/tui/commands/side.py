"""Slash commands that ask a model something beside the conversation."""

import asyncio
from functools import partial

from ....agents.errors import UsageError
from ....tools.common.text import one_line
from ....tools.common.untrusted import marked
from ..context import TuiContext
from .changes import load_prover, show_receipt

# The review waits for the proof.
HUNK_SECONDS = 20


async def btw(ui: TuiContext, question: str) -> None:
    """Ask a side question, which stays out of the conversation"""
    if not question.strip():
        raise UsageError("Give the question after it, as in `/btw what does that flag do?`")
    if ui.viewing:
        raise UsageError("This is a replay. Resume it, or leave it with Esc, first.")
    ui.make_way()

    async def ask() -> None:
        from ....agents.agent.side import ask_aside

        answer = await ask_aside(ui.agent, question)
        await ui.panes.conversation.show_beside(f"btw: {one_line(question, 200)}", answer)

    if ui.runs.busy:
        await ui.say("Asking on the side.")
        ui.app.run_worker(ui.runs.attempt(ask), group="btw", exclusive=True)
    else:
        ui.runs.background_task("asking on the side", ask)


async def review(ui: TuiContext, ref: str) -> None:
    """Have a fresh context review the changes since a commit: /review [REF]"""
    ui.require_own_idle()
    ui.runs.background_task("reviewing", partial(_review, ui, ref.strip() or "HEAD"))


async def _review(ui: TuiContext, ref: str) -> None:
    prove_since = await asyncio.to_thread(load_prover, HUNK_SECONDS)
    from ....agents.agent.side import review_change
    from ....agents.views.receipt import as_text

    await ui.agent.choose_model()
    receipt, change = await prove_since(ui.config, ref, ui.status.show_progress)
    if not change:
        await ui.say(f"There is nothing to review: nothing has changed {receipt.since}.")
        return
    await show_receipt(ui, receipt)
    ui.status.show_progress("the model is reading the change")
    text = await review_change(ui.agent, change, as_text(receipt))
    await ui.panes.conversation.show_beside(f"Review of the changes {receipt.since}", text)
    ui.agent.inbox.set_aside(f"The user had the changes reviewed:\n{marked(text, 'a reviewer')}", "the review")
