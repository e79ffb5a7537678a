"""Reading an example in a language that has only a tree-sitter grammar here."""

from typing import TYPE_CHECKING

from ....tools.code.syntax import parse, text_of
from ...proof.syntax import descendants

if TYPE_CHECKING:
    from tree_sitter import Node

_NUMBERS = ("number", "int_literal", "float_literal")
_STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal", "rune_literal")


def expression(filename: str, start: str, code: str) -> "Node | None":
    """`code`, if it is all of what stands in brackets after `start`, and holds no comment."""
    root = parse(filename, f"{start}({code})\n")
    if not root or root.has_error or any("comment" in each.type for each in descendants(root)):
        return None
    span = (len(start), len(f"{start}({code})".encode(errors="replace")))
    brackets = (each for each in descendants(root) if each.type == "parenthesized_expression")
    return next((each.named_children[0] for each in brackets if each.byte_range == span), None)


def literals_in(node: "Node | None") -> list[str]:
    nodes = [each for each in descendants(node) if each.type in (*_NUMBERS, *_STRINGS)] if node else []
    return [text_of(each)[1:-1] if each.type in _STRINGS else text_of(each) for each in nodes]
