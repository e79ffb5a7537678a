"""The six panes: side by side where there is room, and as tabs where there is not."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from .approvals import ApprovalsPane
from .content import MUTED
from .conversation import ConversationPane
from .history import HistoryPane
from .memory import MemoryPane
from .pane import Pane
from .plan import PlanPane
from .trace import TracePane

PANES = (ConversationPane, PlanPane, ApprovalsPane, TracePane, MemoryPane, HistoryPane)
MIN_WIDTH_FOR_COLUMNS = 110
MIN_HEIGHT_FOR_COLUMNS = 28


class Deck(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.conversation, self.plan, self.approvals = ConversationPane(), PlanPane(), ApprovalsPane()
        self.trace, self.memory, self.history = TracePane(), MemoryPane(), HistoryPane()
        self.panes = (self.conversation, self.plan, self.approvals, self.trace, self.memory, self.history)
        self._columns = {
            Vertical(id="main"): (self.conversation, self.trace),
            Vertical(id="side"): (self.plan, self.approvals, self.memory, self.history),
        }
        self._tabs = Static(id="tabs")
        self._current: Pane = self.conversation

    def compose(self) -> ComposeResult:
        yield self._tabs
        with Horizontal(id="columns"):
            for column, panes in self._columns.items():
                with column:
                    yield from panes
        self._arrange()

    def go_to(self, title: str, *, focus: bool = True) -> None:
        self._current = next(pane for pane in self.panes if title == pane.TITLE)
        self._arrange()
        if focus:
            self._current.take_focus()

    def on_resize(self, _: events.Resize) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Tab and the mouse reach panes too, and the one with the focus must never be hidden."""
        if event.widget.has_focus:
            self.go_to(event.widget.query_ancestor(Pane).TITLE, focus=False)

    def on_approvals_pane_changed(self, _: ApprovalsPane.Changed) -> None:
        self._arrange()

    def _arrange(self) -> None:
        width, height = self.app.size
        narrow = width < MIN_WIDTH_FOR_COLUMNS or height < MIN_HEIGHT_FOR_COLUMNS
        self.set_class(narrow, "-narrow")
        shown = self._open_tabs() if narrow else set(self.panes)
        for column, panes in self._columns.items():
            column.display = not shown.isdisjoint(panes)
            for pane in panes:
                pane.display = pane in shown
        self._tabs.update(Content("  ").join(self._tab(pane) for pane in self.panes))

    def _open_tabs(self) -> set[Pane]:
        """A waiting question is on screen whichever tab is open, and whoever answered it sees what follows."""
        if self.approvals.question:
            return {self._current, self.approvals}
        return {self._current, self.conversation} if self._current is self.approvals else {self._current}

    def _tab(self, pane: Pane) -> Content:
        style = "bold underline $primary" if pane is self._current else ""
        return Content.assemble((f"{pane.KEY.upper()} ", MUTED), (pane.TITLE, style))
