"""Where a run's time and money went: by kind, and then step by step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from ..agents import events as ev
from ..agents.views import describe
from ..agents.views.trace import Span, Timeline
from ..tools.common.text import one_line
from . import content
from .list_pane import ListPane, Row
from .pane import Pane
from .styles import BAD, GOOD, MUTED, STATUS_STYLES, UNPROVEN, WARN
from .wrapping import Hint, bar, hanging, under, wrapped

MAX_ROWS = 300
REDRAW_SECONDS = 0.1
TIME_WIDTH, NAME_WIDTH = 7, 10
# From this width on, each step has a bar.
WIDE_ENOUGH = 50

# By a span's kind: what its total is called, and its colour.
_KINDS = {
    "model": ("model", "$secondary"),
    "tool": ("tools", "$primary"),
    "check": ("checks", GOOD),
    "approval": ("approvals", MUTED),
    "subagent": ("subagents", UNPROVEN),
}


class TracePane(ListPane[Span]):
    TITLE, PURPOSE = "Trace", "time and money spent"
    EMPTY = "Each model call, approval, tool and check will appear here, with its time and its cost."
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "locate"), Binding("i", "inner_state")]

    @dataclass
    class Located(Pane.Request):
        seq: int

    @dataclass
    class Opened(Pane.Request):
        span: Span

    class InnerStateToggled(Pane.Request):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._timeline = Timeline()
        self._stale = False
        self._inner_state: Sequence[str] = ()
        self.offers_inner_state = False

    async def reset(self) -> None:
        self._timeline, self._inner_state = Timeline(), ()
        self.redraw()

    async def show(self, event: ev.Event) -> None:
        if not isinstance(event, ev.LiveEvent):
            self._timeline.apply(event)
            if not self._stale:
                self._stale = True
                self.set_timer(REDRAW_SECONDS, self.redraw)

    def show_inner_state(self, lines: Sequence[str]) -> None:
        """In the place of the steps. With no lines, the steps come back."""
        self._inner_state = lines
        self.redraw()

    def select_call(self, call_id: str) -> bool:
        calls = ((span, span.events[0]) for span in self._timeline.spans[-MAX_ROWS:])
        return self._select(
            span for span, first in calls if isinstance(first, ev.CallMade) and first.call_id == call_id
        )

    def select_step(self, seq: int) -> bool:
        return self._select(span for span in self._timeline.spans[-MAX_ROWS:] if span.seq == seq)

    def action_locate(self) -> None:
        if span := self.chosen:
            self.post_message(self.Located(span.seq))

    def action_inner_state(self) -> None:
        if self.offers_inner_state:
            self.post_message(self.InnerStateToggled())

    def selected(self, value: Span | None) -> None:
        if value:
            self.post_message(self.Opened(value))

    def first_choice(self, rows: Sequence[Row[Span]]) -> Row[Span] | None:
        return super().first_choice(rows if self._inner_state else rows[::-1])

    def keys(self) -> list[Hint]:
        if self._inner_state:
            return [("i", "back to the steps")]
        inner = [("i", "inner state")] if self.offers_inner_state else []
        return [("Enter", "details"), ("c", "in the conversation"), *inner] if self._timeline.spans else []

    def summary(self) -> str:
        if self._inner_state and self.is_open:
            return "inner state"
        if not (steps := self._steps_of(self._last_run)):
            return ""
        run = self._last_run
        took = describe.duration(run.latest - run.start) if run else ""
        return " · ".join(
            filter(None, [f"{'this' if run and run.seconds is None else 'last'} run", took, _cost(steps)])
        )

    def rows(self, width: int) -> Iterator[Row[Span]]:
        self._stale = False
        if not self.is_open:
            yield from map(Row, _totals(self._steps_of(self._last_run), width))
        elif self._inner_state:
            yield from (Row(hanging(content.plain(line), width), n) for n, line in enumerate(self._inner_state))
        else:
            spans = self._timeline.spans[-MAX_ROWS:]
            longest = max((span.seconds or 0 for span in spans if span.kind != "run"), default=0)
            for span in spans:
                yield Row(_heading(span, width) if span.kind == "run" else _step(span, longest, width), id(span), span)

    def detail(self, width: int) -> Content:
        """The totals of the run that the cursor is in."""
        span = self.chosen
        return content.lines(*_totals(self._steps_of(span.run or span), width)) if span else Content()

    @property
    def _last_run(self) -> Span | None:
        """None if the run's start is too far back to have been replayed."""
        last = self._timeline.spans[-1] if self._timeline.spans else None
        return last if last and last.kind == "run" else last and last.run

    def _steps_of(self, run: Span | None) -> list[Span]:
        run = run if run and run.kind == "run" else None
        return [span for span in self._timeline.spans if span.run is run and span.kind != "run"]

    def _select(self, spans: Iterable[Span]) -> bool:
        if span := next(iter(spans), None):
            self.choose(id(span))
            self.redraw()
        return span is not None


def _cost(steps: Iterable[Span]) -> str:
    """Empty if it was free."""
    costs = [used.cost for span in steps if (used := ev.spending(span.events[0]))]
    if known := sum(filter(None, costs)):
        return describe.dollars(known) + "+" * (None in costs)
    return "unpriced" if None in costs else ""


def _totals(steps: Sequence[Span], width: int) -> list[Content]:
    """A subagent's steps lie within the call that started it, so only their cost is added."""
    owners = {id(span.owner) for span in steps}
    kinds: dict[str, list[Span]] = {}
    for span in steps:
        kinds.setdefault("subagent" if span.owner or id(span) in owners else span.kind, []).append(span)
    seconds = {kind: sum(span.seconds or 0 for span in spans if not span.owner) for kind, spans in kinds.items()}
    costs = {kind: _cost(spans) for kind, spans in kinds.items()}
    cost_width = max((len(cost) + 2 for cost in costs.values() if cost), default=0)
    length = max(min(width - NAME_WIDTH - TIME_WIDTH - cost_width, 40), 1)
    return [
        Content.assemble(
            name.ljust(NAME_WIDTH),
            bar(seconds[kind] / max(seconds.values()), length, style),
            describe.duration(seconds[kind]).rjust(TIME_WIDTH),
            costs[kind].rjust(cost_width),
        )
        for kind, (name, style) in _KINDS.items()
        if seconds.get(kind)
    ]


def _heading(run: Span, width: int) -> Content:
    label = Content.assemble((run.label, "bold"), "  ", (run.note, STATUS_STYLES.get(run.note, WARN)))
    return _beside(under(Content.styled("> ", "bold $primary"), label, width - TIME_WIDTH), _took(run), width)


def _step(span: Span, longest: float, width: int) -> Content:
    end = span.events[-1]
    unproven = isinstance(end, ev.CallEnded) and describe.call_mark(end) == describe.UNPROVEN_MARK
    style = BAD if not span.ok else UNPROVEN if unproven else _KINDS[span.kind][1]
    length = min(width // 6, 20) if width >= WIDE_ENOUGH else 0
    right = Content(" ") + bar((span.seconds or 0) / (longest or 1), length, style) + _took(span)
    room = width - right.cell_length - 2
    label, note = Content(span.label), Content.styled(one_line(span.note, 200), MUTED if span.ok else BAD)
    fits = label.cell_length + 2 + note.cell_length <= room or not note
    parts = wrapped(label + "  " + note, room) if fits else [*wrapped(label, room), *wrapped(note, room)]
    mark = Content.styled("• " if span.ok else "✗ ", style)
    return _beside(mark + Content("\n  ").join(parts), right, width)


def _took(span: Span) -> Content:
    return Content.styled(("…" if span.seconds is None else describe.duration(span.seconds)).rjust(TIME_WIDTH), MUTED)


def _beside(left: Content, right: Content, width: int) -> Content:
    """`right` ends the first line."""
    first, *rest = left.split()
    return content.lines(first.truncate(width - right.cell_length, pad=True) + right, *rest)
