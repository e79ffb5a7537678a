"""The words in which front ends show goals. Plain text, safe to print."""

from collections.abc import Iterator

from ...tools.common.text import one_line
from ..views.describe import UNPROVEN_MARK
from .model import Tree

NO_WORKER = "No worker is running. `aries worker start` starts one, and `aries worker install` keeps one running."

_MARKS = {
    "verified": "✓",
    "answered": "✓",
    "unproven": UNPROVEN_MARK,
    "running": "▸",
    "queued": "·",
    "waiting": "…",
    "interrupted": "-",
}


def outline(tree: Tree, depth: int = 0) -> Iterator[tuple[Tree, str]]:
    """A line for each goal, with the goal."""
    who = f"[{tree.goal.role or tree.goal.peer}] " if tree.goal.role or tree.goal.peer else ""
    yield tree, f"{'  ' * depth}{_MARKS.get(tree.word, '✗')} {who}{one_line(tree.goal.text, 70)}"
    for child in tree.children:
        yield from outline(child, depth + 1)


def standing(tree: Tree, limit: int = 100) -> str:
    return ": ".join(filter(None, [tree.word, one_line(tree.detail, limit)]))
