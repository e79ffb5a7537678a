"""Help with the draft: past messages, the user's editor, and commands of their own to run."""

import asyncio
import shlex
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from ...agents.errors import UsageError
from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.text import one_line
from ...widgets.content import abridged
from ...widgets.styles import BAD

if TYPE_CHECKING:
    from .controller import Controller

MAX_OUTPUT_LINES = 60


async def search_prompts(controller: "Controller") -> None:
    async def chosen(text: str) -> None:
        controller.app.composer.bring_back(text)
        controller.router.go_back()

    if not (past := controller.app.composer.past):
        raise UsageError("Nothing has been sent in this project yet.")
    await controller.pick("Past messages", [(text, "") for text in reversed(past)], "", chosen)


async def edit_draft(controller: "Controller") -> None:
    composer = controller.app.composer
    with await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="aries-") as folder:
        file = Path(folder) / "draft.md"
        await asyncio.to_thread(file.write_text, composer.text, "utf-8", "replace")
        if await open_editor(controller, file):
            try:
                composer.set_draft((await asyncio.to_thread(TextFile.read, file)).text.rstrip("\n"))
            except (OSError, ToolError) as error:
                raise UsageError(f"The draft is as it was, since the edited file cannot be read: {error}") from None
    controller.router.go_back()


async def open_editor(controller: "Controller", file: Path) -> bool:
    """Whether the editor ended well."""
    app, environment = controller.app, controller.config.environment
    editor = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip() or "vi"
    code, failure = 1, None
    app.lent = True
    try:
        # Nothing may be drawn while the terminal is the editor's, and it must be taken back whatever happens.
        with app.batch_update(), app.suspend():
            try:
                code = await (await asyncio.create_subprocess_exec(*shlex.split(editor), file)).wait()
            except (OSError, ValueError) as error:
                failure = getattr(error, "strerror", error)
    except SuspendNotSupported:
        raise UsageError("An editor needs a terminal, and cannot be opened from here.") from None
    finally:
        app.lent = False
    app.refresh(layout=True)
    controller.panes.approvals.ask(controller.panes.approvals.question)  # One that came meanwhile is new to the user.
    if failure:
        raise UsageError(f"Cannot run the editor `{editor}`: {failure}. Set EDITOR to another.")
    return code == 0


async def run_command(controller: "Controller", command: str) -> None:
    try:
        controller.require_own_idle()
        if not command:
            raise UsageError("Give a command after the !, as in `!git status`.")
    except UsageError:
        controller.app.composer.give_back(f"!{command}")
        raise
    await controller.say(f"! {command}", "bold $primary")
    controller.errand("running", partial(_run, controller, command))


async def _run(controller: "Controller", command: str) -> None:
    so_far = ""

    def progress(text: str) -> None:
        nonlocal so_far
        so_far = text
        controller.app.status.show_progress(one_line(text.rstrip().rpartition("\n")[2], 40))

    try:
        result = await controller.agent.shell(command, progress)
    except asyncio.CancelledError:
        if so_far.strip() and controller.app.is_running:
            await controller.say(so_far.rstrip(), "")
        raise
    await controller.say(abridged(result.output, MAX_OUTPUT_LINES), "" if result.ok else BAD)
    controller.proof.notice()
