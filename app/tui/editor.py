"""Lending the terminal to the user's editor."""

import asyncio
import shlex
import tempfile
from pathlib import Path

from textual.app import SuspendNotSupported

from ...agents.errors import UsageError
from ...tools import ToolError
from ...tools.code.textfile import TextFile
from .context import TuiContext


async def edit_draft(ui: TuiContext) -> None:
    composer = ui.composer
    with await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="aries-") as folder:
        file = Path(folder) / "draft.md"
        await asyncio.to_thread(file.write_text, composer.text, "utf-8", "replace")
        if await open_editor(ui, file):
            try:
                composer.set_draft((await asyncio.to_thread(TextFile.read, file)).text.rstrip("\n"))
            except (OSError, ToolError) as error:
                raise UsageError(f"The draft is as it was, since the edited file cannot be read: {error}") from None
    ui.go_back()


async def open_editor(ui: TuiContext, file: Path) -> bool:
    """Whether the editor ended well."""
    app, environment = ui.app, ui.config.environment
    editor = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip() or "vi"
    code, failure = 1, None
    ui.lent = True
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
        ui.lent = False
    app.refresh(layout=True)
    ui.panes.approvals.ask(ui.panes.approvals.question)  # One that came meanwhile is new to the user.
    if failure:
        raise UsageError(f"Cannot run the editor `{editor}`: {failure}. Set EDITOR to another.")
    return code == 0
