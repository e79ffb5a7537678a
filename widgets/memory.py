"""The memory graph: a box for each memory that this turn recalled, and under it what it links to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from ..agents import events as ev
from ..agents.memory.views import GraphLine, Node, marks
from ..tools.common.text import one_line
from . import content
from .list_pane import ListPane, Row
from .pane import Pane
from .styles import MUTED, WARN
from .wrapping import Hint, hanging, under, wrapped

MAX_BOX_WIDTH = 72
MAX_LABEL_CHARACTERS = 240

_SIGNS = {"episode": "◇", "procedure": "»", "file": "□", "tool": "$", "instructions": "≡", "problem": "!"}
_ACTS = {"slash": "search", "e": "edit", "d": "forget", "p": "pin", "s": "share", "a": "accept", "r": "reject"}
# The parts of the overview. Beside the conversation, only the first two are shown.
_RECALLED, _WAITING, _KEPT, _RUNS = "Recalled for this turn", "Needs you", "Kept", "Recent runs"


class MemoryPane(ListPane[Node]):
    TITLE, PURPOSE = "Memory", "what a turn recalls"
    EMPTY = "What Aries recalls for a turn is drawn here, with what it links to. /remember keeps a fact."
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
        # Each is a node, and the lines that hang on it.
        self._trees: list[list[GraphLine]] = []
        self._place = ""
        # Why each memory of this turn was recalled, by id.
        self.recalled: dict[str, str] = {}

    async def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunStarted):
            self.recalled = {}
        elif isinstance(event, ev.RuntimeMessage):
            self.recalled |= {each.id: each.why for each in event.recalled}

    async def reset(self) -> None:
        self.recalled = {}

    def draw(self, lines: Sequence[GraphLine], place: str) -> None:
        """`place` says what is on show, unless it is the overview."""
        self._trees = []
        for line in lines:
            self._trees += [] if line.branches else [[]]
            self._trees[-1].append(line)
        if place != self._place:
            self.choose("the first")
        self._place = place
        self.redraw()

    def action_act(self, act: str) -> None:
        self.post_message(self.Acted(act, self.chosen))

    def selected(self, value: Node | None) -> None:
        self.action_act("read")

    def summary(self) -> str:
        if self._place:
            return one_line(self._place, 20)
        parts = [self._part_of(tree[0]) for tree in self._trees]
        if recalled := parts.count(_RECALLED):
            return f"{recalled} recalled"
        if waiting := parts.count(_WAITING):
            return f"{waiting} need{'s' * (waiting == 1)} you"
        return "nothing recalled" if parts and self.is_open else ""

    def keys(self) -> list[Hint]:
        node = self.chosen
        memory = node.memory if node else None
        keys = [("Enter", "read"), ("→", "its links")] if node else []
        keys += [("←", "back")] if self._place else []
        if memory and memory.waits:
            keys += [("a", "accept"), ("r", "reject")]
        elif memory:
            keys += [("e", "edit"), ("d", "forget"), ("p", "unpin" if memory.pinned else "pin")]
            keys += [("s", "share")] if memory.private else []
        return [*keys, ("/", "search")] if self._trees else []

    def rows(self, width: int) -> Iterator[Row[Node]]:
        if self._place:
            for tree in self._trees:
                yield from self._tree(tree, width, boxed=bool(tree[1:]))
            return
        gap = ""
        for part in (_RECALLED, _WAITING, _KEPT, _RUNS) if self.is_open else (_RECALLED, _WAITING):
            trees = [tree for tree in self._trees if self._part_of(tree[0]) == part]
            if trees and self.is_open:
                yield Row(Content.styled(gap + part, "bold"))
                gap = "\n"
            for tree in trees:
                yield from self._tree(tree, width, boxed=part == _RECALLED)

    def _part_of(self, line: GraphLine) -> str:
        node = line.node
        if node and node.memory and node.memory.id in self.recalled:
            return _RECALLED
        if node and (node.kind == "problem" or (node.memory and node.memory.waits)):
            return _WAITING
        return _RUNS if node and node.kind == "episode" else _KEPT

    def _tree(self, tree: list[GraphLine], width: int, *, boxed: bool) -> Iterator[Row[Node]]:
        root = tree[0].node
        for line, below in zip(tree, [*tree[1:], None], strict=True):
            node, has_links = line.node, bool(below and len(below.branches) > len(line.branches))
            if node and boxed and not line.branches:
                text = self._box(node, min(width, MAX_BOX_WIDTH), has_links=has_links)
            else:
                text = self._branch(line, width, indent="  " * boxed, has_links=has_links)
            yield Row(text, node and (root and root.key, line.branches, node.key), node)

    def _box(self, node: Node, width: int, *, has_links: bool) -> Content:
        (sign, style), traits = self._sign(node), _traits(node)
        kind = " · ".join(["past run" if node.kind == "episode" else node.kind, *traits])
        lines = wrapped(Content(_label(node)), width - 4)
        inner = min(max(*(line.cell_length for line in lines), len(kind) + 4), width - 4)
        name = Content.styled(f" {sign} {kind} ", style).truncate(inner + 1, ellipsis=True)
        return content.lines(
            Content.assemble(("╭─", style), name, ("─" * (inner + 1 - name.cell_length) + "╮", style)),
            *(Content.assemble(("│ ", style), line.truncate(inner, pad=True), (" │", style)) for line in lines),
            Content.styled(f"╰─{'┬' if has_links else '─'}{'─' * inner}╯", style),
        )

    def _branch(self, line: GraphLine, width: int, *, indent: str, has_links: bool) -> Content:
        stem = indent + line.branches
        if not (node := line.node):
            return hanging(Content.styled(f"{stem} {line.remark}" if stem else line.remark, MUTED), width)
        sign, style = self._sign(node)
        label = Content(_label(node))
        if beside := [*_traits(node), *(one_line(name, 80) for name in line.beside)]:
            label += Content.styled(f"  {' · '.join(beside)}", MUTED)
        rest = stem.replace("├─", "│ ").replace("└─", "  ") + ("│ " if has_links else "  ")
        return under(Content.assemble((stem, MUTED), (f"{sign} ", style)), label, width, Content.styled(rest, MUTED))

    def _sign(self, node: Node) -> tuple[str, str]:
        part = self._part_of(GraphLine(node))
        if part == _RECALLED:
            return "●", "$primary"
        if part == _WAITING:
            return "?" if node.memory else "!", WARN
        return _SIGNS.get(node.kind, "○"), "$secondary"


def _traits(node: Node) -> list[str]:
    return marks(node.memory) if node.memory and node.kind != "episode" else []


def _label(node: Node) -> str:
    """A run goes by its request, and instructions by their file. Enter shows the rest."""
    text = node.label[:2000]
    if node.kind == "instructions" or (node.kind == "episode" and text.startswith("Asked: ")):
        text = text.partition("\n")[0].removeprefix("Asked: ")
    return one_line(text, MAX_LABEL_CHARACTERS)
