"""Where the panes go: beside the conversation where there is room, and as tabs where there is not."""

from collections.abc import Mapping, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from .pane import Pane, key_for
from .panes import COLUMN_OF
from .styles import MUTED, WARN

MIN_WIDTH_FOR_COLUMNS, MIN_HEIGHT_FOR_COLUMNS = 110, 28
# With fewer rows, the composer loses its frame, and the tabs make way for a question.
MIN_HEIGHT_FOR_FRAMES = 12
# With fewer, a pane is better off as its title alone.
MIN_USEFUL_HEIGHT = 5
# A question takes at most this share of the height, unless the user goes to it or it would be left with fewer lines.
QUESTION_SHARE, MIN_QUESTION_HEIGHT = 0.8, 8


class PaneLayout(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._panes = {title: Pane(title) for title in COLUMN_OF}
        self._main, self._side = Vertical(id="main"), Vertical(id="side")
        self._tabs = Static(id="tabs")
        # For each tab, the column at which it ends.
        self._tab_ends: dict[str, int] = {}
        self._placing: Sequence[object] = ()
        self.current = "Conversation"
        self._zoomed = self._asking = False
        self._collapsed: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self._tabs
        with Horizontal(id="columns"):
            for column in (self._main, self._side):
                with column:
                    yield from self._in(column)
        self._place_panes()

    async def fill(self, panes: Sequence[Pane]) -> None:
        """Put the real panes in the place of their frames."""
        self._panes = {pane.TITLE: pane for pane in panes}
        with self.app.batch_update():
            for column in (self._main, self._side):
                await column.remove_children()
                await column.mount_all(self._in(column))
            self._place_panes()

    def go_to(self, title: str, *, focus: bool = True) -> None:
        self.current = title
        self._collapsed.discard(title)
        self._place_panes()
        if focus:
            self._panes[title].take_focus()

    def zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._place_panes()

    def collapse(self) -> None:
        """The current pane. Conversation stays, and stands for all the others."""
        if self.current != "Conversation":
            self._collapsed.add(self.current)
        else:
            self._collapsed = set() if self._collapsed else set(COLUMN_OF) - {"Conversation"}
        self._zoomed = False
        self.go_to("Conversation", focus=False)

    def show_asking(self, asking: bool) -> None:
        self._asking = asking
        self._place_panes()

    def on_resize(self) -> None:
        self._place_panes()

    def on_pane_grown(self, message: Pane.Grown) -> None:
        message.stop()
        self._place_panes()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._tabs:
            self.go_to(next((title for title, end in self._tab_ends.items() if event.screen_x < end), self.current))
        elif isinstance(pane := event.widget, Pane) and pane.children:  # Its title.
            self.go_to(pane.title)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Tab and the mouse reach panes too, and the one with the focus must never be hidden."""
        if event.widget is self.screen.focused:
            pane = next(node for node in event.widget.ancestors_with_self if isinstance(node, Pane))
            self.go_to(pane.title, focus=False)

    def _in(self, column: Vertical) -> list[Pane]:
        return [self._panes[title] for title in COLUMN_OF if COLUMN_OF[title] == column.id]

    def _place_panes(self) -> None:
        width, height = self.app.size
        narrow = self._zoomed or width < MIN_WIDTH_FOR_COLUMNS or height < MIN_HEIGHT_FOR_COLUMNS
        shown = {self.current} if narrow else set(COLUMN_OF) - self._collapsed
        # A waiting question is always on screen, and whoever answered it sees what follows.
        shown |= {"Approvals"} if self._asking else set()
        shown |= {"Conversation"} if self.current == "Approvals" else set()
        for title, pane in self._panes.items():
            pane.display = title in shown
            pane.set_tabbed(narrow and COLUMN_OF[title] == "side")
            if pane.is_open != (title == self.current):
                pane.set_open(title == self.current)
        self.set_class(narrow, "-narrow")
        for column in (self._main, self._side):
            column.display = any(pane.display for pane in self._in(column))
        self._main.set_class("Conversation" not in shown, "-question-alone")
        self._side.set_class(COLUMN_OF[self.current] == "side", "-open")
        self.app.screen_stack[0].set_class(short := height < MIN_HEIGHT_FOR_FRAMES, "-short")
        self._tabs.display = (narrow or bool(self._collapsed)) and not (short and self._asking)
        if self._tabs.display:
            self._draw_tabs(width)
        self._share_height((self.size.height or height) - self._tabs.display, narrow=narrow)
        placing = [(pane.display, pane.is_open, pane.styles.height) for pane in self._panes.values()]
        if self._placing and placing != self._placing:
            self.call_after_refresh(self._repaint)
        self._placing = placing

    def _repaint(self) -> None:
        """Textual overlooks that a widget has moved or grown, if a size is read between a scroll and a layout."""
        for pane in self._panes.values():
            pane.fit()
        self.refresh()

    def _share_height(self, room: int, *, narrow: bool) -> None:
        approvals = self._panes["Approvals"]
        share = QUESTION_SHARE if self._panes["Conversation"].display else 0.5
        limit = room if approvals.is_open else max(int(room * share), MIN_QUESTION_HEIGHT)
        approvals.styles.height = taken = max(min(approvals.lines + 1, limit, room - 1), 1)
        # A blank line parts a busy pane from the next title.
        needs = {pane: pane.lines + 1 + bool(pane.lines) for pane in self._in(self._side) if pane.display}
        shares = dict.fromkeys(needs, room - taken * approvals.display) if narrow else _shares(needs, room)
        for pane, height in shares.items():
            pane.styles.height = max(height, 1)

    def _draw_tabs(self, width: int) -> None:
        def tab(pane: Pane, with_key: bool) -> Content:
            key = f"{key_for(self, str(pane.id))} ".lstrip() * with_key
            if pane.is_open:
                return Content.styled(f" {key}{pane.title} ", "bold reverse $primary")
            style = WARN if self._asking and pane.title == "Approvals" else "" if pane.lines else MUTED
            return Content.assemble((f" {key}", MUTED), (f"{pane.title} ", style))

        tabs = [tab(pane, True) for pane in self._panes.values()]
        if sum(each.cell_length for each in tabs) > width:
            tabs = [tab(pane, False) for pane in self._panes.values()]
        self._tab_ends = {title: sum(map(len, tabs[:n])) for n, title in enumerate(self._panes, 1)}
        zoomed = [Content.styled(f" {key_for(self, 'zoom')} ends the zoom", MUTED)] if self._zoomed else []
        self._tabs.update(Content().join([*tabs, *zoomed]), layout=False)


def _shares(needs: Mapping[Pane, int], room: int) -> dict[Pane, int]:
    """The open pane is served first, and then the top one. What a small one does not need goes to the others."""
    shares: dict[Pane, int] = {}
    top = next(iter(needs), None)
    for pane in sorted(needs, key=lambda pane: (not pane.is_open, pane is not top, needs[pane])):
        waiting = len(needs) - len(shares)
        share = room - (waiting - 1) if pane.is_open else room // (min(waiting, 2) if pane is top else waiting)
        shares[pane] = needs[pane] if needs[pane] <= share else share if share >= MIN_USEFUL_HEIGHT else 1
        room -= shares[pane]
    return shares
