"""Copying text, with the system's helper or else through the terminal."""

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from ...agents.errors import UsageError
from ...tools.code.textfile import plain
from ...tools.common.text import counted, one_line, strip_controls
from .context import TuiContext

PATIENCE_SECONDS = 2

# Each with the variable that shows it to have a clipboard to talk to.
_HELPERS = (
    (("pbcopy",), "HOME"),
    (("wl-copy",), "WAYLAND_DISPLAY"),
    (("xclip", "-selection", "clipboard"), "DISPLAY"),
    (("xsel", "--clipboard", "--input"), "DISPLAY"),
)
_UNCONFIRMED = (
    "Asked the terminal to copy it, which not every terminal does. Else use /export, or select with Shift held."
)


async def copy(ui: TuiContext, text: str) -> None:
    text, app = strip_controls(plain(text)), ui.app
    if not app.is_web and await _handed_over(text, ui.config.environment):
        app.notify(f"Copied {counted(len(text), 'character')}.")
    else:
        app.copy_to_clipboard(text)
        app.notify(_UNCONFIRMED)


async def copy_code(ui: TuiContext, text: str) -> None:
    from ...widgets.reply import code_blocks

    if not (blocks := await asyncio.to_thread(code_blocks, text)):
        raise UsageError("There is no code block in that.")
    if len(blocks) == 1:
        await copy(ui, blocks[0])
        return
    choices = {f"{n}. {one_line(block, 70)}": block for n, block in enumerate(blocks, 1)}
    await ui.pick("Copy which?", [(each, "") for each in choices], "", lambda label: copy(ui, choices[label]))


async def _handed_over(text: str, environment: Mapping[str, str]) -> bool:
    """Over ssh, this machine's clipboard is not the user's."""
    for (program, *arguments), needed in () if "SSH_CONNECTION" in environment else _HELPERS:
        if environment.get(needed) and (
            path := await asyncio.to_thread(shutil.which, program, path=environment.get("PATH"))
        ):
            with suppress(OSError):
                helper = await asyncio.create_subprocess_exec(
                    path, *arguments, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL
                )
                try:
                    await asyncio.wait_for(helper.communicate(text.encode(errors="replace")), PATIENCE_SECONDS)
                except TimeoutError:
                    helper.kill()
                if helper.returncode == 0:
                    return True
    return False
