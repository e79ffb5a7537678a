"""Choosing a model."""

import asyncio
from collections.abc import Awaitable, Callable

from ....agents.errors import AriesError
from ....agents.loop.model_selector import survey_models
from ....agents.providers.catalog import full_name
from ....agents.providers.failures import NotPulledError
from .. import session_view
from ..context import TuiContext


async def change_model(ui: TuiContext, name: str) -> None:
    """Pick a model, or name one: /model PROVIDER/NAME"""
    ui.require_idle()
    if not name:
        await _pick_model(ui)
        return
    try:
        await session_view.use_model(ui, name)
    except NotPulledError as error:
        offer_pull = await asyncio.to_thread(_load_pull_offer)
        await offer_pull(ui, full_name(name, ui.config).partition("/")[2], str(error))


def _load_pull_offer() -> Callable[[TuiContext, str, str], Awaitable[None]]:
    from ..downloads import offer_pull

    return offer_pull


async def _pick_model(ui: TuiContext) -> None:
    async def chosen(name: str) -> None:
        try:
            await change_model(ui, name)
        except AriesError:
            ui.refuse(f"/model {name}")
            raise

    found = await survey_models(ui.config)
    offers = await asyncio.to_thread(lambda: [(offer.model, offer.remark(ui.config)) for offer in found.offers])
    choices, warning = offers + found.downloads(), "A cloud will see your prompts and files."
    footnote = f"{found.trouble} {warning} For any other model, type its PROVIDER/NAME.".strip()
    used = ui.agent.model_name or ""
    current = next((name for name, _ in choices if name in (used, f"{used}:latest")), used)
    choices = choices if not current or current in dict(choices) else [(current, ""), *choices]
    await ui.pick("Model", choices, footnote, chosen, current=current, any_name=True)
