"""Where the panes go: side by side where there is room, and as tabs where there is not."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from .pane import Pane, key_for
from .panes import COLUMN_OF
from .styles import MUTED

TITLES = tuple(COLUMN_OF)
MIN_WIDTH_FOR_COLUMNS, MIN_HEIGHT_FOR_COLUMNS = 110, 28
MIN_WIDTH_FOR_THREE = 230

_COLUMNS = {column: [title for title in TITLES if COLUMN_OF[title] == column] for column in ("main", "side")}


class PaneLayout(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._panes = {title: Pane(title) for title in TITLES}
        self._columns = {Vertical(id=name): titles for name, titles in _COLUMNS.items()}
        self._tabs = Static(id="tabs")
        self.current = "Conversation"
        self._zoomed = self._asking = False
        self._collapsed: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self._tabs
        with Horizontal(id="columns"):
            for column, titles in self._columns.items():
                with column:
                    yield from map(self._panes.__getitem__, titles)
        self._place_panes()

    async def fill(self, panes: Sequence[Pane]) -> None:
        """Put the real panes in the place of their frames."""
        self._panes = {pane.TITLE: pane for pane in panes}
        with self.app.batch_update():
            for column, titles in self._columns.items():
                await column.remove_children()
                await column.mount_all(map(self._panes.__getitem__, titles))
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
            self._collapsed = set() if self._collapsed else set(TITLES[1:])
        self._zoomed = False
        self.go_to("Conversation", focus=False)

    def show_asking(self, asking: bool) -> None:
        self._asking = asking
        self._place_panes()

    def on_resize(self, _: events.Resize) -> None:
        self._place_panes()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Tab and the mouse reach panes too, and the one with the focus must never be hidden."""
        if event.widget.has_focus:
            pane = next(node for node in event.widget.ancestors_with_self if isinstance(node, Pane))
            self.go_to(pane.TITLE, focus=False)

    def _place_panes(self) -> None:
        width, height = self.app.size
        narrow = self._zoomed or width < MIN_WIDTH_FOR_COLUMNS or height < MIN_HEIGHT_FOR_COLUMNS
        self.set_class(narrow, "-narrow")
        self.set_class(not narrow and width >= MIN_WIDTH_FOR_THREE, "-broad")
        shown = {self.current} if narrow else set(TITLES) - self._collapsed
        # A waiting question is always on screen, and whoever answered it sees what follows.
        shown |= {"Approvals"} if self._asking else {"Conversation"} if self.current == "Approvals" else set()
        for column, titles in self._columns.items():
            column.display = not shown.isdisjoint(titles)
            column.set_class(shown.intersection(titles) == {"Approvals"} and not self._asking, "-slim")
            for title in titles:
                self._panes[title].display = title in shown
        self._tabs.display = narrow or bool(self._collapsed)
        tabs = [self._tab(title, open_=title == self.current if narrow else title in shown) for title in TITLES]
        zoomed = [Content.styled(f"{key_for(self, 'zoom')} ends the zoom", MUTED)] if self._zoomed else []
        self._tabs.update(Content("  ").join([*tabs, *zoomed]))

    def _tab(self, title: str, *, open_: bool) -> Content:
        key = key_for(self, str(self._panes[title].id), short=True)
        return Content.assemble((f"{key} ".lstrip(), MUTED), (title, "bold underline $primary" if open_ else ""))
