"""Dividing a source file into the parts that can be repaired one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...tools.code import syntax
from ...tools.code.roles import RUST_TEST
from ...tools.code.syntax import text_of
from ...tools.common.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 40
MAX_NAME_CHARACTERS = 80
MAX_SIGNATURE_CHARACTERS = 100
# A longer function that consists mostly of other functions is a module in all but name.
MAX_WRAPPER_ROWS = 300

_FUNCTION_VALUES = frozenset(
    {"function_expression", "arrow_function", "generator_function", "generator_function_declaration", "func_literal"}
)
_SCOPES = frozenset({"class", "trait_item", "mod_item", "internal_module"})
# What gives a name to a value, with the fields that hold the two.
_BINDINGS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "init_declarator": ("declarator", "value"),
    "variable_declarator": ("name", "value"),
    "public_field_definition": ("name", "value"),
    **dict.fromkeys(("const_spec", "var_spec", "const_item", "static_item"), ("name", "value")),
    **dict.fromkeys(("preproc_def", "preproc_function_def", "variable_assignment"), ("name", "value")),
    **dict.fromkeys(("struct_item", "enum_item"), ("name", "body")),
    "type_spec": ("name", "type"),
}
_ALIAS = re.compile(r"require\([^()]*\)[\w.]*|[A-Za-z_$][\w$]*(\.[\w$]+)+")
_MAY_HOLD_FUNCTION = re.compile(r"=>|\)[^(){};]{0,200}\{")
_EXPORT = re.compile(r"^(module\.)?exports\b\.?|^this\.|\.prototype\b|(?<=\w)<.*")


@dataclass(frozen=True)
class Unit:
    """A function, method, constant or table in a source file."""

    path: str
    owner: str
    name: str
    start: int
    end: int
    signature: str
    is_function: bool
    source: str
    # The comment above it.
    comment: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


def units_in(path: str, text: str) -> list[Unit]:
    root = syntax.parse(path, text)
    return list(_UnitReader(path, text).inside(root, "", 0)) if root else []


class _UnitReader:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._lines = text.split("\n")

    def inside(self, parent: "Node", owner: str, depth: int) -> Iterator[Unit]:
        for child in parent.named_children:
            if child.named_child_count and not (self._path.endswith(".rs") and _is_rust_test(child)):
                yield from self._at(child, owner, depth)

    def _at(self, node: "Node", owner: str, depth: int) -> Iterator[Unit]:
        if (depth := depth + 1) > MAX_DEPTH:
            return
        if fields := _BINDINGS.get(node.type):
            name, value = map(node.child_by_field_name, fields)
            if name and value:
                yield from self._bound(node, text_of(name), value, owner, depth)
        elif syntax.defines_function(node) or (node.type in _FUNCTION_VALUES and node.child_by_field_name("name")):
            scope, own = syntax.name_of(node)
            yield from self._function(node, node, owner or scope.partition("[")[0], own, depth)
        elif node.type in _FUNCTION_VALUES:
            inner = list(self.inside(node, owner, depth))
            yield from inner if _fill(inner, node) else [self._unit(node, node, owner, _callback_name(node), True)]
        elif syntax.defines_class(node) or node.type in _SCOPES:
            yield from self.inside(node, syntax.name_of(node)[1] or owner, depth)
        else:
            yield from self.inside(node, owner, depth)

    def _bound(self, node: "Node", name: str, value: "Node", owner: str, depth: int) -> Iterator[Unit]:
        while value.type == "assignment_expression" and (right := value.child_by_field_name("right")):
            value = right
        name = _EXPORT.sub("", name.strip("'\"")) or text_of(value.child_by_field_name("name"))
        if value.type in _FUNCTION_VALUES:
            yield from self._function(node, value, owner, name or "exports", depth)
            return
        inner = list(self._at(value, name or owner, depth)) if _MAY_HOLD_FUNCTION.search(text_of(value)) else []
        if _fill(inner, value):
            yield from inner
        elif value.type != "identifier" and not _ALIAS.fullmatch(text_of(value)):
            yield self._unit(node, value, owner, name or "exports", False)

    def _function(self, node: "Node", function: "Node", owner: str, name: str, depth: int) -> Iterator[Unit]:
        if _rows(node) > MAX_WRAPPER_ROWS:
            inner = list(self.inside(function, name, depth))
            if _fill(inner, node):
                yield from inner
                return
        yield self._unit(node, function, owner, name, True)

    def _unit(self, node: "Node", value: "Node", owner: str, name: str, is_function: bool) -> Unit:
        outer = _statement(node)
        first = [outer, *_attributes(outer)][-1]
        start, end = first.start_point.row, outer.end_point.row + bool(outer.end_point.column)
        row = (node.child_by_field_name("name") or node).start_point.row
        body = value.child_by_field_name("body") if is_function else None
        last = body.prev_sibling.end_point.row if body and body.prev_sibling else row
        head = " ".join(line.strip() for line in self._lines[row : max(row, last) + 1])
        scope, _, name = one_line(name, MAX_NAME_CHARACTERS).rpartition(".")
        return Unit(
            self._path,
            scope or one_line(_EXPORT.sub("", owner), MAX_NAME_CHARACTERS),
            name,
            start,
            end,
            one_line(head.replace("( ", "(").replace(", )", ")").rstrip("{: "), MAX_SIGNATURE_CHARACTERS),
            is_function,
            "\n".join(self._lines[start:end]),
            "\n".join(map(text_of, _comments(first))),
        )


def _rows(node: "Node") -> int:
    return node.end_point.row + 1 - node.start_point.row


def _fill(units: list[Unit], node: "Node") -> bool:
    """Whether the functions among them make up much of `node`."""
    return 3 * sum(each.end - each.start + each.comment.count("\n") for each in units if each.is_function) > _rows(node)


def _statement(node: "Node") -> "Node":
    """`node` with its decorators, and with the `export`, `const` or call that shares its first row."""
    while (parent := node.parent) and parent.parent:
        is_alone = parent.start_point.row == node.start_point.row and parent.end_point.row == node.end_point.row
        wraps = parent.type in ("decorated_definition", "template_declaration", "export_statement")
        if not wraps and (not is_alone or parent.type == "block"):
            break
        node = parent
    return node


def _attributes(node: "Node") -> Iterator["Node"]:
    """The decorators that Rust and TypeScript put beside what they decorate, nearest first."""
    while node.type != "decorator" and (above := node.prev_named_sibling):
        if above.type not in ("attribute_item", "decorator"):
            return
        yield (node := above)


def _is_rust_test(node: "Node") -> bool:
    return any(RUST_TEST.match(text_of(each)) for each in _attributes(node))


def _comments(node: "Node") -> Iterator["Node"]:
    while (above := node.prev_named_sibling) and above.type.endswith("comment"):
        if node.start_point.row - above.end_point.row > 2:
            return
        yield (node := above)


def _callback_name(function: "Node") -> str:
    """As in `app.get('/users')`: the call that it is given to."""
    arguments = function.parent
    if not arguments or not arguments.parent or not (callee := arguments.parent.child_by_field_name("function")):
        return "default"
    titles = [text_of(each) for each in arguments.named_children if each.type == "string"]
    return f"{text_of(callee)}({''.join(titles[:1]).replace('.', ' ')})"
