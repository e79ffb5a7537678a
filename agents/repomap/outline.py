"""What one source file defines and refers to, and the words by which it is matched with a request."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...tools import ToolError
from ...tools.code import syntax
from ...tools.code.textfile import TextFile
from ...tools.common.terms import STOP_WORDS
from ...tools.common.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_REQUEST_CHARACTERS = 20_000
MAX_REQUEST_WORDS = 60

IDENTIFIER = re.compile(r"[^\W\d]\w{1,79}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VAGUE = {"us", "code", "file", "files", "fix", "function", "make", "project", "py", "js", "ts"}
# Words of quantity are often names in code.
_EMPTY = (STOP_WORDS - {"all", "any", "many", "one"}) | _VAGUE

MAX_SYMBOLS = 400
MAX_IDENTIFIERS = 3000
MAX_NAME_CHARACTERS = 80
MAX_PARAMETER_CHARACTERS = 60
# Beyond this mean length of line, a file was written by a program.
MINIFIED_LINE = 300

_TYPES = frozenset({"struct_item", "enum_item", "trait_item", "type_item", "type_alias_declaration"})
_SIGNATURES = frozenset({"function_signature_item", "method_signature", "generator_function_declaration"})
# What is called, or is spelt as no word of prose is.
_REFERENCE = re.compile(r"\b(?:\w+(?=\(|::|\.\w)|\w*[A-Z_]\w+)")


def words_of(identifiers: Iterable[str]) -> list[str]:
    """Each identifier whole and in parts, so that `parseURL`, `parse_url` and "parsing a URL" all meet."""
    found = (word.lower() for each in identifiers for word in (each.replace("_", ""), *_PART.findall(each)))
    return [word for word in dict.fromkeys(found) if len(word) > 1]


def request_words(request: str) -> list[str]:
    words = words_of(IDENTIFIER.findall(request[:MAX_REQUEST_CHARACTERS]))
    return [word for word in words if word not in _EMPTY][:MAX_REQUEST_WORDS]


def request_paths(request: str) -> list[str]:
    found = re.findall(r"[\w./-]+", request[:MAX_REQUEST_CHARACTERS])
    names = (each.rstrip(".").removeprefix("./") for each in found)
    return [name for name in dict.fromkeys(names) if "." in name or "/" in name][:MAX_REQUEST_WORDS]


class Symbol(NamedTuple):
    owner: str
    name: str
    # Their names in brackets; empty for a type.
    parameters: str


@dataclass(frozen=True)
class Outline:
    symbols: tuple[Symbol, ...] = ()
    identifiers: tuple[str, ...] = ()
    references: tuple[str, ...] = ()


def read_outline(path: Path) -> Outline:
    try:
        source = "" if path.is_symlink() else TextFile.read(path).text
    except (OSError, ToolError):
        return Outline()
    if len(source) > MINIFIED_LINE * (source.count("\n") + 3) or not (root := syntax.parse(path.name, source)):
        return Outline()
    symbols = tuple(dict.fromkeys(each for each in _symbols(root, "") if 0 < len(each.name) <= MAX_NAME_CHARACTERS))
    identifiers = tuple(dict.fromkeys(IDENTIFIER.findall(source)))
    used = set(_REFERENCE.findall(source)) - {each.name for each in symbols}
    references = tuple(each for each in identifiers if each in used)
    return Outline(symbols[:MAX_SYMBOLS], identifiers[:MAX_IDENTIFIERS], references[:MAX_IDENTIFIERS])


def _symbols(parent: "Node", owner: str) -> Iterator[Symbol]:
    for _, node in syntax.members(parent):
        if node.type == "type_declaration":  # Go's, which may hold several.
            yield from (Symbol("", _name(each)[1], "") for each in node.named_children)
        elif syntax.defines_class(node) or node.type in _TYPES:
            name = _name(node)[1]
            yield Symbol(owner, name, "")
            if not owner and name and (body := node.child_by_field_name("body")):
                yield from _symbols(body, name)
        elif syntax.defines_function(node) or node.type in _SIGNATURES or _is_prototype(node):
            scope, name = _name(node)
            yield Symbol(owner or scope, name, _parameters(node))


def _name(node: "Node") -> tuple[str, str]:
    """Without type parameters."""
    scope, name = (re.sub(r"(?<!operator)[<\[]\W?\w.*", "", one_line(each)) for each in syntax.name_of(node))
    return scope, name


def _is_prototype(node: "Node") -> bool:
    declares = node.type in ("declaration", "field_declaration")
    return declares and any(layer.type == "function_declarator" for layer in syntax.declarators(node))


def _parameters(node: "Node") -> str:
    holders = (node, node.child_by_field_name("value"), *syntax.declarators(node))
    lists = (
        each.child_by_field_name("parameters") or each.child_by_field_name("parameter") for each in holders if each
    )
    if not (found := next(filter(None, lists), None)):
        return "()"
    names = (name for each in found.named_children or [found] for name in _parameter_names(each))
    text = ", ".join(name for name in names if name.isidentifier() and name not in ("self", "cls", "void"))
    return f"({text if len(text) <= MAX_PARAMETER_CHARACTERS else '...'})"


def _parameter_names(node: "Node") -> list[str]:
    named = (
        node.children_by_field_name("name") or node.children_by_field_name("pattern") or syntax.declarators(node)[-1:]
    )
    return [syntax.text_of(each).lstrip("*.") for each in named or node.named_children[:1] or [node]]
