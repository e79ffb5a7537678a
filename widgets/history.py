from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..agents.store.summary import SessionSummary
from .content import MUTED, STATUS_STYLES, WARN
from .pane import Pane


class HistoryPane(Pane):
    TITLE, KEY = "History", "f7"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("r", "resume")]

    @dataclass
    class Chosen(Message):
        session: str
        resume: bool

    def __init__(self) -> None:
        super().__init__()
        self._rows = OptionList(markup=False)

    def compose(self) -> ComposeResult:
        self.list_sessions([], "")
        yield self._rows

    def list_sessions(self, sessions: Sequence[SessionSummary], current: str) -> None:
        # Whoever is reading the pane keeps their place; otherwise it starts from the newest.
        highlighted = self._highlighted if self._rows.has_focus else None
        empty = Option(Content.styled("This project's past runs will appear here.", MUTED), disabled=True)
        self._rows.set_options([Option(_row(each, each.id == current), each.id) for each in sessions] or [empty])
        if sessions:
            self._rows.highlighted = next((n for n, each in enumerate(sessions) if each.id == highlighted), 0)
        self.show_keys("Enter replay · r resume" if sessions else "")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        if event.option_id:
            self.post_message(self.Chosen(event.option_id, resume=False))

    def action_resume(self) -> None:
        if self._highlighted:
            self.post_message(self.Chosen(self._highlighted, resume=True))

    @property
    def _highlighted(self) -> str | None:
        option = self._rows.highlighted_option
        return option.id if option else None


def _row(session: SessionSummary, current: bool) -> Content:
    return Content.assemble(
        ("▸" if current else " ", "$primary"),
        (f"{datetime.fromtimestamp(session.updated):%b %d %H:%M} ", MUTED),
        (f"{session.status:<11} ", STATUS_STYLES.get(session.status, WARN)),
        session.title,
    )
