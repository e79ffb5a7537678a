"""Getting text out: the clipboard, and a file."""

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.errors import UsageError
from ...agents.session.rewinds import surviving
from ...agents.views.transcript import transcript_of
from ...tools.code.textfile import plain
from ...tools.common.text import counted, one_line, strip_controls

if TYPE_CHECKING:
    from .controller import Controller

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


async def copy(controller: "Controller", text: str) -> None:
    text, app = strip_controls(plain(text)), controller.app
    if not app.is_web and await _handed_over(text, controller.config.environment):
        app.notify(f"Copied {counted(len(text), 'character')}.")
    else:
        app.copy_to_clipboard(text)
        app.notify(_UNCONFIRMED)


async def copy_code(controller: "Controller", text: str) -> None:
    from ...widgets.reply import code_blocks

    if not (blocks := await asyncio.to_thread(code_blocks, text)):
        raise UsageError("There is no code block in that.")
    if len(blocks) == 1:
        await copy(controller, blocks[0])
        return
    choices = {f"{n}. {one_line(block, 70)}": block for n, block in enumerate(blocks, 1)}
    await controller.pick(
        "Copy which?", [(each, "") for each in choices], "", lambda label: copy(controller, choices[label])
    )


async def copy_last(controller: "Controller", words: str) -> None:
    """Copy the last reply, or with `code` a block of it"""
    if words.lower() not in ("", "code"):
        raise UsageError("It is /copy, or /copy code.")
    log = surviving(await controller.agent.store.events(controller.shown_session, last=1000))
    said = (each.text for each in reversed(log) if isinstance(each, ev.ModelReply) and each.kind != "choice")
    if not (text := next(filter(str.strip, said), "")):
        raise UsageError("There is no reply to copy yet.")
    await (copy_code if words else copy)(controller, text)


async def export(controller: "Controller", name: str) -> None:
    """Save this session as Markdown: /export [FILE]"""
    session = controller.shown_session
    if not (log := await controller.agent.store.events(session)):
        raise UsageError("There is nothing to export yet.")
    file = controller.config.locate(name.strip("\"'")) if name else controller.config.project / f"aries-{session}.md"
    try:
        file = await asyncio.to_thread(lambda: _write_new(file, transcript_of(log), numbered=not name))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot write {file}: {getattr(error, 'strerror', error)}. Name another file.") from None
    await controller.say(f"Saved to {file}")


def _write_new(file: Path, text: str, *, numbered: bool) -> Path:
    """Nothing is ever overwritten."""
    others = (file.with_stem(f"{file.stem}-{n}") for n in range(2, 1000))
    free = next((each for each in (file, *others) if not each.exists()), file) if numbered else file
    with free.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return free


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
