from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..agents.store.summary import SessionSummary
from ..agents.views.describe import dollars, status_word
from ..tools.common.text import one_line
from .pane import Pane
from .styles import MUTED, STATUS_STYLES, WARN

_ACTS = {"r": "resume", "f": "fork", "e": "rename", "d": "delete", "slash": "search"}
# With fewer columns, the model and the cost are shown only while the pane is being read, on a line of their own.
WIDE_ROW = 100


class HistoryPane(Pane):
    TITLE = "History"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "act('all')", priority=True),
        *(Binding(key, f"act('{act}')") for key, act in _ACTS.items()),
    ]

    @dataclass
    class Acted(Pane.Request):
        act: str
        session: SessionSummary | None

    def __init__(self) -> None:
        super().__init__()
        self._rows = OptionList(markup=False)
        self._sessions: Sequence[SessionSummary] = ()
        self._current = self._query = ""

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._rows

    def list_sessions(self, sessions: Sequence[SessionSummary], current: str, query: str = "") -> None:
        # Whoever is reading the pane keeps their place; otherwise it starts from the newest.
        kept = self._highlighted if self._rows.has_focus and query == self._query else None
        self._sessions, self._current, self._query = sessions, current, query
        self._draw(next((n for n, each in enumerate(sessions) if kept and each.id == kept.id), 0))

    def on_descendant_focus(self) -> None:
        self._draw(self._rows.highlighted or 0)

    def on_descendant_blur(self) -> None:
        self._draw(self._rows.highlighted or 0)

    def on_resize(self) -> None:
        self._draw(self._rows.highlighted or 0)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.action_act("preview")

    def action_act(self, act: str) -> None:
        self.post_message(self.Acted(act, self._highlighted))

    @property
    def _highlighted(self) -> SessionSummary | None:
        at = self._rows.highlighted
        return self._sessions[at] if at is not None and at < len(self._sessions) else None

    def _draw(self, at: int = 0) -> None:
        with self.guarded():
            nothing = (
                "No past run has those words. ← lists all."
                if self._query
                else "This project's past runs will appear here."
            )
            empty = Option(Content.styled(nothing, MUTED), disabled=True)
            self._rows.set_options([Option(self._row(each)) for each in self._sessions] or [empty])
            self._rows.highlighted = at if self._sessions else None
            self.border_title = Content(f"{self.TITLE}: {one_line(self._query, 40)}" if self._query else self.TITLE)
            keys = "Enter view·r resume·f fork·e rename·d delete·/ search"
            self.show_keys(keys if self._sessions else "")

    def _row(self, session: SessionSummary) -> Content:
        word = status_word(session.status, unproven=session.unproven)
        head = Content.assemble(
            ("▸" if session.id == self._current else " ", "$primary"),
            (f"{datetime.fromtimestamp(session.updated):%b %d %H:%M} ", MUTED),
            (f"{word:<11} ", STATUS_STYLES.get(word, WARN)),
        )
        facts = Content.styled(f"{dollars(session.cost)} · {one_line(session.model, 40)}", MUTED)
        passage = [Content.styled(f"  {one_line(session.passage, 200)}", "italic")] if session.passage else []
        if self.size.width >= WIDE_ROW:
            return Content("\n").join(
                [head + facts.truncate(36, ellipsis=True, pad=True) + f" {session.title}", *passage]
            )
        if self._rows.has_focus or self._query:
            return Content("\n").join([head + facts, Content(f"  {session.title}"), *passage])
        return head + session.title
