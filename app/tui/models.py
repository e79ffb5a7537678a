"""Choosing a model."""

import asyncio
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from ...agents.providers.catalog import full_name

if TYPE_CHECKING:
    from .controller import Controller


async def change_model(controller: "Controller", name: str) -> None:
    """Pick a model, or name one: /model PROVIDER/NAME"""
    controller.require_idle()
    if not name:
        await _pick_model(controller)
        return
    http = await asyncio.to_thread(import_module, "...agents.providers.http", __package__)
    try:
        await controller.use_model(name)
    except http.NotPulledError as error:
        downloads = await asyncio.to_thread(import_module, ".downloads", __package__)
        await downloads.offer_pull(controller, full_name(name, controller.config).partition("/")[2], str(error))


async def _pick_model(controller: "Controller") -> None:
    discovery = await asyncio.to_thread(import_module, "...agents.providers.discovery", __package__)
    found = await discovery.survey(controller.config)
    offers = await asyncio.to_thread(lambda: [(offer.model, offer.remark(controller.config)) for offer in found.offers])
    choices, warning = offers + found.downloads(), "A cloud will see your prompts and files."
    footnote = f"{found.trouble} {warning} For any other model, type /model PROVIDER/NAME.".strip()
    await controller.pick("Model", choices, footnote, partial(change_model, controller))
