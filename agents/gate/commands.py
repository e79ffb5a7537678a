"""Reading a shell command far enough to know every program that it starts, or to know that we do not."""

import shlex
from typing import TYPE_CHECKING

from ...tools.code.syntax import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_GROUPS = frozenset({"program", "list", "pipeline", "redirected_statement"})
_JOINERS = frozenset({"&&", "||", "|", ";"})
_LITERALS = frozenset({"command_name", "word", "number", "raw_string", "string", "string_content", "concatenation"})
_HARMLESS_REDIRECTS = frozenset({"2>&1", "1>&2", ">&2", ">/dev/null", "2>/dev/null", "&>/dev/null", "</dev/null"})
MAX_PARSED_CHARACTERS = 2000


class _NotPlainError(Exception):
    pass


def plain_commands(command: str) -> list[list[str]] | None:
    """The words of each part of a chain or pipe. None if it has anything else, such as a substitution."""
    # The grammar and bash disagree about escapes and unusual white space.
    if len(command) > MAX_PARSED_CHARACTERS or "\\" in command or not command.replace("\n", " ").isprintable():
        return None
    root = parse("command.sh", command)
    try:
        return _parts(root) if root and not root.has_error else None
    except (_NotPlainError, ValueError, RecursionError):
        return None


def _parts(node: "Node") -> list[list[str]]:
    if node.type in _GROUPS:
        return [part for child in node.children if child.type not in _JOINERS for part in _parts(child)]
    if node.type == "file_redirect" and text_of(node).replace(" ", "") in _HARMLESS_REDIRECTS:
        return []
    if node.type == "command" and "\n" not in text_of(node) and all(map(_is_literal, node.children)):
        return [shlex.split(text_of(node))]
    raise _NotPlainError


def _is_literal(node: "Node") -> bool:
    if node.type != "raw_string" and not node.named_children and set("$`") & set(text_of(node)):
        return False
    return node.type in _LITERALS and all(map(_is_literal, node.named_children))
