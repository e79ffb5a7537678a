"""Rewriting a file so that one function has its old and its new definition, and calls to it go through a probe."""

import re
from typing import TYPE_CHECKING

from ...tools.code.roles import language_of
from ...tools.code.syntax import Definition, definitions, members, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# It stands beside the rewritten file.
PROBE_FOLDER = ".aries-nearby"

_FIND_PROBE = f'__import__("sys").path.append(__import__("os").path.abspath(__file__ + "/../{PROBE_FOLDER}"))'
_SCRIPT_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function")


def with_both_definitions(path: str, name: str, old: str, new: str) -> str | None:
    """None if the language has no probe, or the function is not a changed one that both versions have."""
    before, after = parse(path, old), parse(path, new)
    if before and after and language_of(path) == "python":
        return _python(_python_functions(before, old, name), _python_functions(after, new, name), new)
    if before and after and language_of(path) == "node":
        return _script(_script_function(before, name), _script_function(after, name), new)
    return None


def _python_functions(root: "Node", source: str, name: str) -> dict[str, Definition]:
    """By their text. Overloads and the parts of a property share a name."""
    lines = source.split("\n")
    named = (each for each in definitions(root) if f"{each.owner}.{each.name}".lstrip(".") == name)
    return {"\n".join(lines[each.start : each.end]): each for each in named if not each.is_class}


def _python(before: dict[str, Definition], after: dict[str, Definition], source: str) -> str | None:
    old = next((text for text in before if text not in after), None)
    new = next((each for text, each in after.items() if text not in before), None)
    if not old or not new:
        return None
    indent = old[: len(old) - len(old.lstrip())]
    lines = source.split("\n")
    lines.insert(new.start, f'{indent}@__import__("_aries_nearby").watch(_aries_old)')
    lines[new.outer_start : new.outer_start] = [
        indent + _FIND_PROBE,
        re.sub(r"def\s+\w+", "def _aries_old", old, count=1),
    ]
    return "\n".join(lines)


def _script_function(root: "Node", name: str) -> "Node | None":
    """At the top of a module, whether it is declared, or assigned to a variable or an export."""
    for _, node in members(root):
        if node.type in ("expression_statement", "variable_declaration"):
            node = node.named_children[0]
        label = text_of(node.child_by_field_name("name") or node.child_by_field_name("left"))
        value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
        names = (re.sub(r"^(module\.)?exports\.", "", label), text_of(value.child_by_field_name("name")))
        is_free = "." not in names[0] or label == "module.exports"
        if value.type in _SCRIPT_FUNCTIONS and is_free and name in (label, *names):
            return value
    return None


def _script(old: "Node | None", new: "Node | None", source: str) -> str | None:
    if not old or not new or old.text == new.text:
        return None
    name = text_of(new.child_by_field_name("name"))
    call = f"process.ariesNearby({text_of(old)}, {text_of(new)}, this, ariesInput)"
    both = f"function {name}(...ariesInput) {{ return {call}; }}"
    data = source.encode()
    rewritten = data[: new.start_byte].decode() + both + data[new.end_byte :].decode()
    return "// @ts-nocheck\n" + re.sub(r"\A#!.*", "", rewritten)
