"""The part of the graph around one node. It blocks."""

from sqlalchemy import select
from sqlmodel import col

from .index import MemoryReader
from .mentions import nodes_of
from .model import Memory
from .tables import LinkRow, MemoryRow
from .views import Node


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
