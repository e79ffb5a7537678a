"""Choosing a model."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from ...agents.loop.model_selector import survey_models
from ...agents.providers.catalog import full_name
from ...agents.providers.failures import NotPulledError

if TYPE_CHECKING:
    from .controller import Controller


async def change_model(controller: "Controller", name: str) -> None:
    """Pick a model, or name one: /model PROVIDER/NAME"""
    controller.require_idle()
    if not name:
        await _pick_model(controller)
        return
    try:
        await controller.use_model(name)
    except NotPulledError as error:
        offer_pull = await asyncio.to_thread(_load_pull_offer)
        await offer_pull(controller, full_name(name, controller.config).partition("/")[2], str(error))


def _load_pull_offer() -> Callable[["Controller", str, str], Awaitable[None]]:
    from .downloads import offer_pull

    return offer_pull


async def _pick_model(controller: "Controller") -> None:
    found = await survey_models(controller.config)
    offers = await asyncio.to_thread(lambda: [(offer.model, offer.remark(controller.config)) for offer in found.offers])
    choices, warning = offers + found.downloads(), "A cloud will see your prompts and files."
    footnote = f"{found.trouble} {warning} For any other model, type /model PROVIDER/NAME.".strip()
    await controller.pick("Model", choices, footnote, partial(change_model, controller))
