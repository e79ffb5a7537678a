"""Telling someone who has looked away that Aries needs them."""

import asyncio
import sys
from subprocess import DEVNULL
from typing import Any

from textual.app import App

LONG_RUN_SECONDS = 10


async def alert(app: App[Any], how: str, words: str) -> None:
    """`words` are always Aries's own: no outside text reaches a command line from here."""
    if how == "bell" or (how == "desktop" and not await _on_desktop(words)):
        app.bell()


async def _on_desktop(words: str) -> bool:
    script = f'display notification "{words}" with title "Aries"'
    command = ("osascript", "-e", script) if sys.platform == "darwin" else ("notify-send", "Aries", words)
    try:
        helper = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
        return await asyncio.wait_for(helper.wait(), 5) == 0
    except OSError:
        return False
