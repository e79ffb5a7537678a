from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from ..agents import events as ev
from ..agents.views import describe
from ..agents.views.trace import Span, Timeline
from ..tools.common.text import one_line
from .pane import Pane
from .styles import BAD, GOOD, MUTED, UNPROVEN, WARN

MAX_ROWS = 300
REDRAW_SECONDS = 0.1
SPARKLINE_LENGTH = 10
# The gauges' width, and the least of the pane's at which the rows can spare that.
GAUGES_WIDTH, WIDE_ENOUGH = SPARKLINE_LENGTH + 18, 78

# Each kind has a glyph as well as a colour.
_BARS = {
    "run": ("─", MUTED),
    "model": ("█", "$secondary"),
    "approval": ("░", WARN),
    "tool": ("▄", "$primary"),
    "check": ("▀", GOOD),
}


class TracePane(Pane):
    TITLE = "Trace"

    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "locate")]

    @dataclass
    class Located(Pane.Request):
        seq: int

    @dataclass
    class Opened(Pane.Request):
        span: Span

    def __init__(self) -> None:
        super().__init__()
        self._timeline = Timeline()
        self._rows = OptionList(markup=False)
        self._shown: list[Span] = []
        self._stale = False
        # The lines to show beside the rows.
        self.gauges: Callable[[], list[str]] = list
        self._beside = Static(id="gauges")

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._rows
        yield self._beside

    async def reset(self) -> None:
        self._timeline, self.gauges = Timeline(), list
        self._draw()

    async def show(self, event: ev.Event) -> None:
        if not isinstance(event, ev.LiveEvent):
            self._timeline.apply(event)
            if not self._stale:
                self._stale = True
                self.set_timer(REDRAW_SECONDS, self._draw)

    def show_thought(self, after: ev.Event, attention: str, text: str) -> None:
        self._timeline.add_thought(after, attention, text)

    def select_call(self, call_id: str) -> bool:
        return self._select(lambda first: isinstance(first, ev.CallMade) and first.call_id == call_id)

    def select_step(self, seq: int) -> bool:
        return self._select(lambda first: first.seq == seq)

    def action_locate(self) -> None:
        if self._shown and self._rows.highlighted is not None:
            self.post_message(self.Located(self._shown[self._rows.highlighted].seq))

    def _select(self, begins_it: Callable[[ev.Event], bool]) -> bool:
        self._draw()
        index = next((n for n, span in enumerate(self._shown) if begins_it(span.events[0])), None)
        if index is not None:
            self._rows.highlighted = index
        return index is not None

    def on_resize(self) -> None:
        self._draw()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        if self._shown:
            self.post_message(self.Opened(self._shown[event.option_index]))

    def _draw(self) -> None:
        with self.guarded():
            self._draw_rows()

    def _draw_rows(self) -> None:
        # Whoever is reading the pane keeps their place; otherwise it follows the newest row.
        # The screen knows of the focus at once. `has_focus` lags, and a redraw can come in between.
        index = self._rows.highlighted if self.screen.focused is self._rows else None
        kept = self._shown[index] if index is not None and self._shown else None
        self._stale, self._shown = False, self._timeline.spans[-MAX_ROWS:]
        empty = Content.styled("Each model call, approval, tool and check will appear here.", MUTED)
        gauges = self.gauges() if self.size.width >= WIDE_ENOUGH else []
        self._beside.display = bool(gauges)
        self._beside.update(Content("\n".join(gauges)))
        width = (self.size.width or 80) - GAUGES_WIDTH * bool(gauges)
        self._rows.set_options([Option(_row(span, width)) for span in self._shown] or [empty])
        self._rows.highlighted = next(
            (n for n, span in enumerate(self._shown) if span is kept), len(self._shown) - 1 if self._shown else None
        )
        self.show_keys("Enter details · c conversation" if self._shown else "")


def _row(span: Span, width: int) -> Content:
    if span.kind == "thought":
        return Content.styled(f"~ {one_line(span.note, 200)}", f"italic {MUTED}")
    axis = max(width // 4, 8)
    (glyph, style), (begin, length) = _BARS[span.kind], span.bar(axis)
    unproven = _is_unproven(span.events[-1])
    style = UNPROVEN if unproven and span.kind == "check" else style
    label = Content.styled(f"> {span.label}", "bold") if span.kind == "run" else Content(span.label)
    return Content.assemble(
        label.truncate(width // 3, ellipsis=True, pad=True),
        " " * (begin + 1),
        (glyph * length, style if span.ok else BAD),
        " " * (axis - begin - length),
        (f"{'…' if span.seconds is None else describe.duration(span.seconds):>7} ", MUTED),
        (("" if span.ok else "✗ ") + one_line(span.note, 200), UNPROVEN if unproven else MUTED if span.ok else BAD),
    )


def _is_unproven(end: ev.Event) -> bool:
    if isinstance(end, ev.CallEnded):
        return describe.call_mark(end) == describe.UNPROVEN_MARK
    return isinstance(end, ev.RunFinished) and end.unproven
