"""`/prove`: what `aries prove --hunks` does, as an errand of the app."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from ...agents.config import Config, load_config
from ...widgets.styles import MUTED, WARN

if TYPE_CHECKING:
    from ...agents.proof.receipt import Receipt
    from .controller import Controller


async def prove(controller: "Controller", ref: str) -> None:
    """Show which tests prove the changes since a commit: /prove [REF]"""
    controller.require_own_idle()

    async def work() -> None:
        prove_since = await asyncio.to_thread(_load)
        receipt = await prove_since(controller.config, ref.strip() or "HEAD", controller.app.status.show_progress)
        await _show(controller, receipt)

    controller.errand("proving", work)


def _load() -> Callable[[Config, str, Callable[[str], None]], Awaitable["Receipt"]]:
    """The imports take long enough to be felt, so a thread makes them."""
    from ...agents.proof.repository import Repository
    from ...agents.proof.work_tree import HUNK_BUDGET_SECONDS, Options, prove_work_tree

    async def prove_since(config: Config, ref: str, progress: Callable[[str], None]) -> "Receipt":
        repository = await Repository.around(config.project, config.environment)
        difference = await repository.since(ref)
        if repository.root != config.project:
            config = await asyncio.to_thread(load_config, repository.root, environment=config.environment)
        return await prove_work_tree(config, difference, Options(hunk_budget=HUNK_BUDGET_SECONDS), progress)

    return prove_since


async def _show(controller: "Controller", receipt: "Receipt") -> None:
    from ...agents.views.receipt import hunk_lines

    if receipt.verdict is None:
        await controller.say(f"There is nothing to prove: {receipt.summary} {receipt.since}.")
        return
    await controller.panes.conversation.show(receipt.as_event())
    is_gap = bool(receipt.hunks and (receipt.hunks.unnoticed or receipt.hunks.untried))
    await controller.say("\n".join(hunk_lines(receipt)), WARN if is_gap else MUTED)
