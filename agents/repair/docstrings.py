"""A model that rewrites a Python function often leaves out its docstring."""

import ast
from collections.abc import Iterator

from ...tools.code.syntax import parse_module

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def with_docstrings(old: str, new: str) -> str:
    """`new`, with those of `old` wherever a definition has lost its own. It blocks."""
    try:
        before, after = (dict(_definitions(parse_module(each))) for each in (old, new))
    except (SyntaxError, ValueError, RecursionError):
        return new
    old_lines, lines = old.split("\n"), new.split("\n")
    for name, node in sorted(after.items(), key=lambda each: -each[1].lineno):
        if name in before and ast.get_docstring(before[name]) and ast.get_docstring(node) is None:
            docstring, first = before[name].body[0], node.body[0]
            row = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
            if docstring.col_offset == first.col_offset and row >= node.lineno:
                lines[row:row] = old_lines[docstring.lineno - 1 : docstring.end_lineno]
    return "\n".join(lines)


def _definitions(node: ast.AST, owner: str = "") -> Iterator[tuple[str, _Definition]]:
    for each in ast.iter_child_nodes(node):
        if isinstance(each, _Definition):
            yield f"{owner}.{each.name}", each
            yield from _definitions(each, f"{owner}.{each.name}")
