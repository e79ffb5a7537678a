"""Parsing source with tree-sitter, whose grammars load on first use, and Python with its own parser."""

import ast
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# Python 3.11 builds a tree with one counter for all threads, and raises SystemError if two do so at once.
_TURN = threading.Lock()


def parse_module(source: str | bytes, filename: str = "<unknown>") -> ast.Module:
    with _TURN:
        return ast.parse(source, filename)


def parse_expression(source: str) -> ast.expr:
    with _TURN:
        return ast.parse(source, mode="eval").body


# Suffix: the grammar's package, and its function that returns the language.
_GRAMMARS = {
    ".py": ("python", "language"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    ".sh": ("bash", "language"),
    ".ts": ("typescript", "language_typescript"),
    ".tsx": ("typescript", "language_tsx"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    ".java": ("java", "language"),
    ".c": ("c", "language"),
    # A header may be either language, and the larger grammar reads nearly all of C.
    **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), ("cpp", "language")),
}
_FUNCTIONS = frozenset(
    {"function_definition", "function_declaration", "function_item", "method_definition", "method_declaration"}
    | {"constructor_declaration"}
)
_CLASSES = frozenset(
    {"class_definition", "class_declaration", "abstract_class_declaration", "impl_item"}
    | {"interface_declaration", "enum_declaration", "record_declaration"}
)
# In C these also stand where a type is only used.
_SPECIFIERS = frozenset({"class_specifier", "struct_specifier", "union_specifier", "enum_specifier"})
_WRAPPERS = frozenset({"decorated_definition", "export_statement", "lexical_declaration", "template_declaration"})
# What is defined inside these counts as defined around them.
_GROUPS = frozenset(
    {"namespace_definition", "linkage_specification", "declaration_list", "enum_body_declarations"}
    | {"preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"}
)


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


def has_grammar(filename: str) -> bool:
    return PurePath(filename).suffix.lower() in _GRAMMARS


def parse(filename: str, source: str) -> "Node | None":
    """The syntax tree, or None for a language without a grammar."""
    if not (grammar := _GRAMMARS.get(PurePath(filename).suffix.lower())):
        return None
    from tree_sitter import Parser

    return Parser(_language(*grammar)).parse(source.encode(errors="replace")).root_node


def definitions(node: "Node", owner: str = "") -> Iterator[Definition]:
    """What `node` defines at its top level, and the methods of its classes."""
    for outer, inner in members(node):
        is_function = defines_function(inner)
        if not is_function and not defines_class(inner):
            continue
        scope, name = name_of(inner)
        rows = _first_row(inner), outer.end_point.row + 1, outer.start_point.row
        yield Definition(name, owner or scope, not is_function, *rows)
        if not is_function and (body := inner.child_by_field_name("body")):
            yield from definitions(body, name)


def members(node: "Node") -> Iterator[tuple["Node", "Node"]]:
    """What stands directly in `node`, each with and without its decorators, `export` or `template`."""
    waiting = node.named_children[::-1]
    while waiting:
        outer = inner = waiting.pop()
        if outer.type in _GROUPS:
            waiting += outer.named_children[::-1]
            continue
        while inner.type in _WRAPPERS and inner.named_children:
            inner = inner.named_children[-1]
        yield outer, inner


def defines_function(node: "Node") -> bool:
    value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
    return node.type in _FUNCTIONS or (value is not None and "function" in value.type)


def defines_class(node: "Node") -> bool:
    if node.type == "type_definition":
        node = node.child_by_field_name("type") or node
    return node.type in _CLASSES or (node.type in _SPECIFIERS and node.child_by_field_name("body") is not None)


def name_of(node: "Node") -> tuple[str, str]:
    """The type that a definition says it belongs to, as Go and C++ let it, and its own name."""
    if declarator := declarators(node):
        scope, _, name = text_of(declarator[-1]).rpartition("::")
        return scope.partition("<")[0].rpartition("::")[2], name
    receiver = text_of(node.child_by_field_name("receiver")).strip("()").rpartition(" ")[2].lstrip("*")
    return receiver, text_of(node.child_by_field_name("name") or node.child_by_field_name("type"))


def declarators(node: "Node") -> list["Node"]:
    """In C, the layers of pointers and parameters around a name, ending with the name."""
    layers: list[Node] = []
    while True:
        unlabelled = node.type in ("reference_declarator", "parenthesized_declarator") and node.named_children
        if not (inner := node.named_children[-1] if unlabelled else node.child_by_field_name("declarator")):
            return layers
        layers.append(node := inner)


def text_of(node: "Node | None") -> str:
    return node.text.decode() if node and node.text else ""


def _first_row(node: "Node") -> int:
    """Java's annotations are inside the node that they decorate."""
    if not node.children or node.children[0].type != "modifiers":
        return node.start_point.row
    parts = (*node.children[0].children, *node.children[1:])
    return next((part for part in parts if not part.type.endswith(("annotation", "comment"))), node).start_point.row


@cache
def _language(package: str, function: str) -> "Language":
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())
