"""Telling someone who has looked away that Aries needs them."""

import asyncio
import os
from typing import Any

from textual.app import App

LONG_RUN_SECONDS = 10


async def alert(app: App[Any], how: str, words: str) -> None:
    if how == "bell" or (how == "desktop" and not await asyncio.to_thread(_on_desktop, words)):
        app.bell()


def _on_desktop(words: str) -> bool:
    from ...agents.notices.channels import to_desktop

    return not to_desktop(os.environ, "Aries", words)
