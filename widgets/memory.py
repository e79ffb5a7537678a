"""The memory graph, a neighbourhood at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..agents import events as ev
from ..agents.memory.views import GraphLine, Node, marks
from ..tools.common.text import one_line
from .pane import Pane
from .styles import MUTED, WARN

_SIGNS = {"episode": "·", "procedure": "»", "file": "□", "tool": "$", "instructions": "≡", "problem": "!"}
_EMPTY = "What Aries learns will appear here."
_ACTS = {"slash": "search", "e": "edit", "d": "forget", "p": "pin", "s": "share", "a": "accept", "r": "reject"}


class MemoryPane(Pane):
    TITLE = "Memory"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "act('centre')", priority=True),
        Binding("left", "act('back')", priority=True),
        *(Binding(key, f"act('{act}')") for key, act in _ACTS.items()),
    ]

    @dataclass
    class Acted(Pane.Request):
        act: str
        node: Node | None

    def __init__(self) -> None:
        super().__init__()
        self._rows = OptionList(markup=False)
        self._lines: list[GraphLine] = []
        self._place = ""
        # Why each memory of this turn was recalled, by id.
        self.recalled: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        self.draw([], "")
        yield self._rows

    async def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted):
            self.recalled = {}
        elif isinstance(event, ev.RuntimeMessage):
            self.recalled |= {each.id: each.why for each in event.recalled}

    async def reset(self) -> None:
        self.recalled = {}

    def draw(self, lines: Sequence[GraphLine], place: str) -> None:
        """`place` says what is on show, unless it is the overview."""
        title = Content(f"{self.TITLE}: {one_line(place, 40)}" if place else self.TITLE)
        # Whoever is reading the pane keeps their place.
        kept = self._node if self._rows.has_focus and title.plain == self._place else None
        self.border_title, self._place, self._lines = title, title.plain, list(lines) or [GraphLine(remark=_EMPTY)]
        self._rows.set_options([Option(self._row(line), disabled=not line.node) for line in self._lines])
        nodes = [n for n, line in enumerate(self._lines) if line.node]
        same = [n for n in nodes if kept and (node := self._lines[n].node) and node.key == kept.key]
        self._rows.highlighted = next(iter(same or nodes), None)
        self._show_keys()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._show_keys()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.action_act("read")

    def action_act(self, act: str) -> None:
        self.post_message(self.Acted(act, self._node))

    @property
    def _node(self) -> Node | None:
        at = self._rows.highlighted
        return self._lines[at].node if at is not None and at < len(self._lines) else None

    def _show_keys(self) -> None:
        memory = self._node.memory if self._node else None
        own = "a accept · r reject" if memory and memory.waits else "e edit · d forget" if memory else ""
        own = f"s share · {own}" if memory and memory.private and not memory.waits else own
        self.show_keys(
            " · ".join(filter(None, ["Enter read · ←→ move" * bool(self._node), own, "/ search" * bool(memory)]))
        )

    def _row(self, line: GraphLine) -> Content:
        branches = (line.branches, MUTED)
        if not (node := line.node):
            return Content.assemble(branches, (line.remark, MUTED))
        memory = node.memory
        sign, style = _SIGNS.get(node.kind, "○"), "" if memory and node.kind != "episode" else MUTED
        if memory and memory.id in self.recalled:
            sign, style = "●", "bold $primary"
        elif (memory and memory.waits) or node.kind == "problem":
            sign, style = "?" if memory else sign, WARN
        traits = marks(memory) if memory and node.kind != "episode" else []
        return Content.assemble(
            branches,
            (f"{sign} ", style),
            (f"{', '.join(traits)}: " if traits else "", MUTED),
            (one_line(node.label[:1000].replace("\n", " · "), 200), style),
            ("".join(f" ─ {one_line(name, 40)}" for name in line.beside), MUTED),
        )
