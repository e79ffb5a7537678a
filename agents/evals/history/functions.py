"""Which functions a change to one source file lies in. It blocks."""

from collections import Counter
from typing import TYPE_CHECKING

from ....tools.code.syntax import defines_class, defines_function, name_of, parse, text_of
from ....tools.common.text import one_line
from ...proof.change import FileChange
from ...proof.syntax import tokens
from ..task import Function

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORTS = frozenset(
    {"import_statement", "import_from_statement", "import_declaration", "use_declaration", "preproc_include"}
)
# In JavaScript a function is also defined by giving it to a name. These are the fields that hold the name and it.
_ASSIGNMENTS = {"assignment_expression": ("left", "right"), "pair": ("key", "value")}


def changed_functions(path: str, sides: FileChange) -> list[Function] | None:
    """With their lines in the old file. None if anything else changed, other than imports and documentation."""
    old, new = parse(path, sides.old_text), parse(path, sides.new_text)
    if not (old and new):
        return None
    before, after = _functions(old), _functions(new)
    if before.keys() != after.keys() or _rest(old, before) != _rest(new, after):
        return None
    return [
        Function(path=path, name=name, start=node.start_point.row + 1, end=node.end_point.row + 1)
        for (name, number), node in before.items()
        if _differ(node, after[name, number])
    ]


def _functions(root: "Node") -> dict[tuple[str, int], "Node"]:
    """The outermost ones that have a name, by that name and by how many have had it so far."""
    found = {}
    seen: Counter[str] = Counter()
    waiting = [(root, "")]
    while waiting:
        node, owner = waiting.pop()
        if name := _function_name(node, owner):
            seen[name] += 1
            is_decorated = node.parent is not None and node.parent.type == "decorated_definition"
            found[name, seen[name]] = node.parent if node.parent and is_decorated else node
        else:
            inner = name_of(node)[1] if defines_class(node) else owner
            waiting += [(child, inner) for child in reversed(node.named_children)]
    return found


def _function_name(node: "Node", owner: str) -> str:
    if defines_function(node):
        scope, name = name_of(node)
        return ".".join(filter(None, [owner or scope, name]))
    if node.type in _ASSIGNMENTS:
        target, value = map(node.child_by_field_name, _ASSIGNMENTS[node.type])
        return one_line(text_of(target)) if value and "function" in value.type else ""
    return ""


def _differ(old: "Node", new: "Node") -> bool:
    return old.text != new.text and list(tokens(old, _is_docstring)) != list(tokens(new, _is_docstring))


def _rest(root: "Node", functions: dict[tuple[str, int], "Node"]) -> list[tuple[str, int, bytes]]:
    inside = {node.id for node in functions.values()}
    return list(tokens(root, lambda node: node.id in inside or _is_docstring(node) or _is_import(node)))


def _is_docstring(node: "Node") -> bool:
    return node.type == "expression_statement" and [each.type for each in node.named_children] == ["string"]


def _is_import(node: "Node") -> bool:
    if node.type in ("lexical_declaration", "variable_declaration"):
        return all(text_of(each.child_by_field_name("value")).startswith("require(") for each in node.named_children)
    return node.type in _IMPORTS
