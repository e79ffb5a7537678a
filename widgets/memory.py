from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ..agents.context.instructions import Instructions
from . import content
from .content import MUTED, WARN
from .pane import Pane


class MemoryPane(Pane):
    TITLE, KEY = "Memory", "f6"

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(Content.styled("The project's AGENTS.md will appear here, if it has one.", MUTED)))

    def show_instructions(self, instructions: Instructions) -> None:
        parts = [content.plain(instructions.warning, WARN)] if instructions.warning else []
        if instructions.file:
            parts += [content.plain(instructions.file, "bold"), content.plain(instructions.text)]
        if parts:
            self.query_one(Static).update(content.lines(*parts))
