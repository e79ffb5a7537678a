"""The pipelines of a shell command. The grammar nests `a && b 2>&1 | c` wrongly, so they are read off in order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_PIPES = ("|", "|&")
_GROUPS = ("subshell", "compound_statement")
_JOINERS = frozenset({"list", "pipeline", "redirected_statement", "heredoc_redirect", "negated_command"})
_UNIMPORTANT = frozenset(
    {";", "!", "(", ")", "{", "}", "<<", "<<-", "comment", "file_descriptor", "file_redirect", "herestring_redirect"}
    | {"heredoc_start", "heredoc_body", "heredoc_end"}
)


def last_pipeline(node: "Node") -> list["Node"]:
    """The stages of what stands last, inside any brackets. Nothing if that is sent to the background."""
    items = list(_in_order(node))
    stages = [items.pop()] if items and items[-1].is_named else []
    while stages and items[1:] and items.pop().type in _PIPES:
        stages.insert(0, items.pop())
    return last_pipeline(stages[0]) if len(stages) == 1 and stages[0].type in _GROUPS else stages


def masked_stages(root: "Node") -> list["Node"]:
    """Those whose failure goes unreported: all but the last of each pipeline, except in the last pipeline."""
    last = last_pipeline(root)
    sequences = (list(_in_order(node)) for node in (root, *groups_in(root)))
    pairs = (pair for items in sequences for pair in pairwise(items))
    return [stage for stage, following in pairs if following.type in _PIPES and stage not in last]


def groups_in(root: "Node") -> Iterator["Node"]:
    """Everything in round or curly brackets."""
    waiting = [root]
    while waiting:
        waiting += (node := waiting.pop()).named_children
        if node.type in _GROUPS:
            yield node


def _in_order(node: "Node") -> Iterator["Node"]:
    """Commands, and the operators between them."""
    waiting = node.children[::-1]
    while waiting:
        if (child := waiting.pop()).type in _JOINERS:
            waiting += child.children[::-1]
        elif child.type not in _UNIMPORTANT:
            yield child
