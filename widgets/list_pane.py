"""A pane of rows. Beside the conversation it shows the gist, and once it is opened, everything."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from .pane import Pane
from .styles import MUTED
from .wrapping import Hint, Wrapped, hanging, height_of, hints

T = TypeVar("T")


@dataclass(frozen=True)
class Row(Generic[T]):
    text: Content
    # What finds it again after a redraw. Without one, the cursor passes over it.
    key: Hashable = None
    value: T | None = None


class ListPane(Pane, Generic[T]):
    # What it is for: beside the title while it is empty, and at more length when it is opened then.
    PURPOSE: ClassVar[str]
    EMPTY: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self._list = OptionList(markup=False)
        self._detail, self._hints = Wrapped(classes="detail"), Wrapped(classes="hints")
        self._rows: Sequence[Row[T]] = ()
        self._wanted: Hashable = None
        self._lines = self._drawn_for = 0

    def rows(self, width: int) -> Iterable[Row[T]]:
        raise NotImplementedError

    def summary(self) -> Content | str:
        """Beside the title."""
        return ""

    def keys(self) -> list[Hint]:
        return []

    def detail(self, width: int) -> Content:
        """More of the chosen row."""
        return Content()

    def first_choice(self, rows: Sequence[Row[T]]) -> Row[T] | None:
        return next((row for row in rows if row.key is not None), None)

    def selected(self, value: T | None) -> None:
        """Enter was pressed on a row."""

    def moved(self) -> None:
        """Another row may be the chosen one."""

    @property
    def chosen(self) -> T | None:
        return row.value if (row := self._chosen_row) else None

    def compose(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self.redraw()

    def fit(self) -> None:
        if self._width != self._drawn_for:
            self.redraw()
        self.call_after_refresh(self._list.scroll_to_highlight)

    def set_open(self, is_open: bool) -> None:
        super().set_open(is_open)
        if is_open and self.is_attached and not self._hints.is_attached:
            self.mount(self._detail, self._hints)
        self.redraw()

    def choose(self, key: Hashable) -> None:
        """For the next redraw while it is open."""
        self._wanted = key

    def redraw(self) -> None:
        if self.is_attached:
            with self.guarded():
                self._draw_rows()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        with self.guarded():
            self._draw_around()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.selected(self.chosen)

    @property
    def _chosen_row(self) -> Row[T] | None:
        at = self._list.highlighted
        return self._rows[at] if at is not None and at < len(self._rows) else None

    @property
    def _width(self) -> int:
        """Less the scrollbar. A hidden pane is drawn for the tab that it would be."""
        return max((self.size.width or self.app.size.width - 2) - 1, 10)

    def _draw_rows(self) -> None:
        # Whoever is reading the pane keeps their place.
        wanted = self._wanted if self._wanted is not None else kept.key if (kept := self._chosen_row) else None
        self._drawn_for, rows = self._width, list(self.rows(self._width))
        self.remark(self.summary() or self.PURPOSE)
        if self.is_open and not rows:
            rows = [Row(hanging(Content.styled(self.EMPTY, MUTED), self._width))]
        self._rows = rows
        self._list.set_options([Option(row.text, disabled=row.key is None) for row in rows])
        if self.is_open:
            same = (row for row in rows if wanted is not None and row.key == wanted)
            chosen, self._wanted = next(same, None) or self.first_choice(rows), None
            self._list.highlighted = next((n for n, row in enumerate(rows) if row is chosen), None)
        self._draw_around()

    def _draw_around(self) -> None:
        lines = sum(max(height_of(row.text), 1) for row in self._rows)
        detail = self.detail(self._width) if self.is_open else Content()
        keys = hints(self.keys(), self._width) if self.is_open else Content()
        for widget, text in ((self._detail, detail), (self._hints, keys)):
            widget.display = bool(text)
            if text:
                widget.update(lambda _, text=text: text)  # type: ignore[misc]
                lines += height_of(text) + 1
        self.need(lines)
        self.moved()
