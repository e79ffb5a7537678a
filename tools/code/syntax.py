"""Parsing source with tree-sitter. Grammars load on first use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# Suffix: the grammar's package, and its function that returns the language.
_GRAMMARS = {
    ".py": ("python", "language"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    ".sh": ("bash", "language"),
    ".ts": ("typescript", "language_typescript"),
    ".tsx": ("typescript", "language_tsx"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
}
_FUNCTIONS = frozenset(
    {"function_definition", "function_declaration", "function_item", "method_definition", "method_declaration"}
)
_CLASSES = frozenset({"class_definition", "class_declaration", "impl_item"})
_WRAPPERS = frozenset({"decorated_definition", "export_statement", "lexical_declaration"})


@dataclass(frozen=True)
class Definition:
    """A function, method or class. Lines count from 0, and `end` is exclusive."""

    name: str
    owner: str
    is_class: bool
    start: int
    end: int
    # Where it begins with its decorators.
    outer_start: int


def parse(filename: str, source: str) -> "Node | None":
    """The syntax tree, or None for a language without a grammar."""
    if not (grammar := _GRAMMARS.get(PurePath(filename).suffix.lower())):
        return None
    from tree_sitter import Parser

    return Parser(_language(*grammar)).parse(source.encode(errors="replace")).root_node


def definitions(node: "Node", owner: str = "") -> Iterator[Definition]:
    """What `node` defines at its top level, and the methods of its classes."""
    for outer in node.named_children:
        inner = outer
        while inner.type in _WRAPPERS and inner.named_children:
            inner = inner.named_children[-1]
        value = inner.child_by_field_name("value") if inner.type == "variable_declarator" else None
        is_function = inner.type in _FUNCTIONS or (value is not None and "function" in value.type)
        if not is_function and inner.type not in _CLASSES:
            continue
        name = text_of(inner.child_by_field_name("name") or inner.child_by_field_name("type"))
        receiver = text_of(inner.child_by_field_name("receiver")).strip("()").rpartition(" ")[2].lstrip("*")
        rows = inner.start_point.row, outer.end_point.row + 1, outer.start_point.row
        yield Definition(name, owner or receiver, not is_function, *rows)
        if not is_function and (body := inner.child_by_field_name("body")):
            yield from definitions(body, name)


def text_of(node: "Node | None") -> str:
    return node.text.decode() if node and node.text else ""


@cache
def _language(package: str, function: str) -> "Language":
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())
