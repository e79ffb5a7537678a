"""Getting a model that is not here yet. Nothing is fetched before the user says yes."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from ...agents.providers.embedded import files
from ...agents.providers.embedded.download import Download
from ...agents.providers.http import Report
from ...agents.providers.ollama import pull
from ...tools.common.text import readable_size
from ...widgets.downloads import DownloadOffer, DownloadProgress
from ...widgets.styles import WARN
from . import session_view
from .context import TuiContext

Fetch = Callable[[Report], Coroutine[Any, Any, None]]


async def offer_default(ui: TuiContext, if_declined: str) -> None:
    weights = files.DEFAULT
    download = Download(weights, ui.config)
    kept = await asyncio.to_thread(download.bytes_kept)
    size = readable_size(weights.size) + (f", of which {readable_size(kept)} is here already" if kept else "")
    text = (
        "Aries can run a small coding model by itself, with no server and no key. "
        "Your prompts and files stay on this machine.\n\n"
        f"Model  {weights.repository}\nSize   {size}\nFrom   {download.host}\nTo     {download.target.parent}"
    )
    footnote = "It suits small tasks. For larger ones, use Ollama or a cloud key; /model switches at any time."
    dialog = DownloadOffer("Download a model?", text, footnote, ui.composer)
    await _offer(ui, dialog, weights.model, download.run, if_declined)


async def offer_pull(ui: TuiContext, model: str, if_declined: str) -> None:
    text = f"{model} is not installed. Ollama can download it, and Aries will then use it."
    footnote = "A model usually takes several gigabytes. Its size shows once the download starts."
    dialog = DownloadOffer("Pull this model?", text, footnote, ui.composer)
    await _offer(ui, dialog, f"ollama/{model}", partial(pull, model, ui.config), if_declined)


async def _offer(ui: TuiContext, dialog: DownloadOffer, model: str, fetch: Fetch, if_declined: str) -> None:
    def answered(accepted: bool | None) -> None:
        if accepted:
            ui.do(partial(_fetch_and_use, ui, model, fetch))
        elif accepted is None:
            ui.do(partial(ui.say, if_declined, WARN))

    # A prompt given at launch finds the greeting's offer open.
    if not isinstance(ui.app.screen, DownloadOffer):
        await ui.app.push_screen(dialog, answered)


async def _fetch_and_use(ui: TuiContext, model: str, fetch: Fetch) -> None:
    dialog = DownloadProgress(model, ui.composer)
    fetching = asyncio.create_task(fetch(dialog.report))

    def pause(_: object) -> None:
        fetching.cancel()

    try:
        await ui.app.push_screen(dialog, pause)
        await asyncio.wait([fetching])
    finally:
        fetching.cancel()
    if dialog.is_active:
        await dialog.dismiss()
    if fetching.cancelled():
        await ui.say(f"Paused. `/model {model}` goes on from there.", WARN)
        return
    fetching.result()
    await session_view.use_model(ui, model)
    if ui.composer.text:
        await ui.say("Enter sends your draft.")
