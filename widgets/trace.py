from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..agents import describe
from ..agents import events as ev
from ..agents.trace import Span, Timeline
from .content import BAD, MUTED
from .pane import Pane

MAX_ROWS = 300


class TracePane(Pane):
    TITLE, KEY = "Trace", "f5"

    def __init__(self) -> None:
        super().__init__()
        self._timeline = Timeline()
        self._rows = OptionList(markup=False)
        self._stale = False

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._rows

    async def reset(self) -> None:
        self._timeline = Timeline()
        self._draw()

    async def show(self, event: ev.Event) -> None:
        if not isinstance(event, ev.LiveEvent):
            self._timeline.apply(event)
            if not self._stale:
                self._stale = True
                self.call_after_refresh(self._draw)

    def _draw(self) -> None:
        self._stale = False
        empty = Option(Content.styled("Each model call, approval, tool and check will appear here.", MUTED))
        self._rows.set_options([_row(span) for span in self._timeline.spans[-MAX_ROWS:]] or [empty])
        self._rows.scroll_end(animate=False)


def _row(span: Span) -> Content:
    took = "…" if span.seconds is None else describe.duration(span.seconds)
    label = Content.styled(f"> {span.label}", "bold") if span.kind == "run" else Content(span.label)
    return Content.assemble(
        (f"{took:>6} ", MUTED), label.truncate(40, ellipsis=True, pad=True), " ", (span.note, MUTED if span.ok else BAD)
    )
