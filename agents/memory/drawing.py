"""The graph as lines of text. However large it is, only a neighbourhood is drawn. It blocks."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select
from sqlmodel import col

from ...tools.common.text import counted
from .index import LONG_TERM, LinkRow, MemoryReader, MemoryRow
from .model import Memory, nodes_in, nodes_of
from .views import GraphLine, Node

MAX_LISTED, MAX_EPISODES = 40, 5
# How many neighbours are drawn, at one step from the centre and at two.
BRANCHES, RECALLED_BRANCHES = (20, 4), (4, 2)


def overview(view: MemoryReader, recalled: Sequence[str]) -> list[GraphLine]:
    """What this turn recalled, with its neighbours; then what waits for the user, and what matters most."""
    lit = sorted(view.named(recalled), key=lambda each: recalled.index(each.id))
    lines = [line for each in lit for line in _tree(view, node_of(each), RECALLED_BRANCHES, set())]
    waiting = (col(MemoryRow.status) == "proposed") | col(MemoryRow.data).contains(
        '"pin_proposed":true', autoescape=True
    )
    active = (LONG_TERM, col(MemoryRow.status) == "active")
    chosen = [*view.memories(LONG_TERM, waiting, limit=MAX_LISTED), *view.memories(*active, limit=MAX_LISTED)]
    lines += listed({each.id: each for each in chosen if each.id not in recalled}.values())
    if (more := view.count(*active) - MAX_LISTED) > 0:
        lines.append(GraphLine(remark=f"… and {more:,} more; / searches"))
    drawn = {line.node.key for line in lines if line.node}
    return [*lines, *listed(e for e in view.memories(~LONG_TERM, limit=MAX_EPISODES) if node_of(e).key not in drawn)]


def around(view: MemoryReader, key: str) -> list[GraphLine]:
    return list(_tree(view, node, BRANCHES, set())) if (node := node_named(view, key)) else []


def listed(memories: Iterable[Memory]) -> list[GraphLine]:
    return [GraphLine(node_of(each), beside=_things(each)) for each in memories]


def _things(memory: Memory) -> tuple[str, ...]:
    named = (key.partition(":")[2] for key in nodes_in(memory.text))
    return tuple(dict.fromkeys([*named, *memory.files, *memory.tools]))[:3]


def _tree(
    view: MemoryReader, node: Node, widths: Sequence[int], drawn: set[str], stem: str = "", twig: str = ""
) -> Iterator[GraphLine]:
    yield GraphLine(node, stem + twig)
    if not widths:
        return
    stem += {"├─": "│ ", "└─": "  "}.get(twig, "")
    near, total = neighbours(view, node, widths[0] + len(drawn))
    shown = [each for each in near if each.key not in drawn][: widths[0]]
    hidden = total - len(shown) - sum(each.key in drawn for each in near)
    drawn |= {node.key, *(each.key for each in shown)}
    for each in shown:
        last = each is shown[-1] and hidden <= 0
        yield from _tree(view, each, widths[1:], drawn, stem, "└─" if last else "├─")
    if hidden > 0:
        yield GraphLine(branches=f"{stem}└─", remark=f"… {counted(hidden, 'more link')}")


def node_of(memory: Memory) -> Node:
    return Node(f"memory:{memory.id}", memory.kind, memory.text, memory)


def node_named(view: MemoryReader, key: str) -> Node | None:
    kind, _, name = key.partition(":")
    return next(map(node_of, view.named([name])), None) if kind == "memory" else Node(key, kind, name)


def neighbours(view: MemoryReader, node: Node, limit: int) -> tuple[list[Node], int]:
    """At most `limit` of the nodes that share an edge with `node`, and how many there are in all."""
    outward = [end for key in (nodes_of(node.memory) if node.memory else ()) if (end := node_named(view, key))]
    pointing = col(MemoryRow.row).in_(select(col(LinkRow.row)).where(col(LinkRow.node) == node.key))
    inward = [node_of(each) for each in view.memories(pointing, limit=limit)]
    found = list({each.key: each for each in (*outward, *inward)}.values())
    return found[:limit], len(found) + view.count(pointing) - len(inward)
