"""JSON Schema cut down to what every provider accepts, which is also what costs the fewest tokens.

A schema may be anybody's. What cannot be understood at one node is left out there, so that the result takes every
value that the original takes, apart from nulls.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

# References can unfold to any size. Past these limits the deepest levels show only their types.
MAX_DEPTH = 20
MAX_CHARACTERS = 50_000
# How many references and `allOf` members make up one node.
MAX_PARTS = 100

_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_NESTING = ("properties", "items", "prefixItems", "anyOf", "oneOf")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")
_CHARACTERS_PER_PART = 15

# The nodes that are being unfolded, from the root down, each as the identities of its parts.
_Path = tuple[frozenset[int], ...]


def portable_schema(schema: Schema, *, with_bounds: bool = False) -> Schema:
    """Inline references and drop titles, defaults and nulls. Bounds are for validation, and not for a model."""

    def unfolded(depth: int) -> Schema:
        return {"properties": {}} | _Unfolding(schema, depth, with_bounds).simplify([schema], ())

    try:
        return unfolded(MAX_DEPTH)
    except _TooLargeError:
        deepest = unfolded(1)
    for depth in range(2, MAX_DEPTH):
        try:
            deepest = unfolded(depth)
        except _TooLargeError:
            break
    return deepest


class _TooLargeError(Exception):
    pass


@dataclass
class _Unfolding:
    root: Schema
    depth: int
    with_bounds: bool
    size: int = 0

    def simplify(self, nodes: list[Any], path: _Path) -> Schema:
        """What all of `nodes` demand."""
        parts = self._parts(nodes)
        kinds = next(filter(None, map(_types, parts)), [])
        simple = _scalars(parts, kinds)
        self.size += len(str(simple)) + _CHARACTERS_PER_PART * (len(parts) + 1)
        if self.size > MAX_CHARACTERS and self.depth > 1:  # The arguments themselves are always shown.
            raise _TooLargeError
        identity = frozenset(id(part) for part in parts if not part.keys().isdisjoint(_NESTING))
        if len(path) < self.depth and identity not in path:
            simple |= self._nested(parts, (*path, identity))
        if len(kinds) > 1 and "anyOf" not in simple:
            simple["anyOf"] = [{"type": kind} for kind in kinds]
        return simple | (_bounds(parts) if self.with_bounds else {})

    def _nested(self, parts: list[Schema], path: _Path) -> Schema:
        nested: Schema = {}
        if required := [name for part in parts for name in _of(part, "required", list) if isinstance(name, str)]:
            nested["required"] = list(dict.fromkeys(required))
        if options := next((each for each in map(_options, parts) if len(each) > 1), None):
            nested["anyOf"] = [self.simplify([option], path) for option in options]
        if places := next(filter(None, map(_places, parts)), None):
            # No provider takes a type for each place, so a model is shown their union and the server checks.
            nested["items"] = {} if self.with_bounds else self.simplify([{"anyOf": places}], path)
        elif items := [part["items"] for part in parts if "items" in part]:
            nested["items"] = self.simplify(items, path)
        if any("properties" in part for part in parts):
            named: dict[str, list[Any]] = {}
            for name, node in (each for part in parts for each in _of(part, "properties", dict).items()):
                named.setdefault(name, []).append(node)
            nested["properties"] = {
                name: self.simplify(nodes, path) for name, nodes in named.items() if False not in nodes
            }
            if self.with_bounds and any(map(_is_closed, parts)):
                nested["additionalProperties"] = False
        return nested

    def _parts(self, nodes: list[Any]) -> list[Schema]:
        """The nodes and all that they include, each once. An earlier one's description wins."""
        parts: dict[int, Schema] = {}
        waiting = nodes[:MAX_PARTS]
        while waiting and len(parts) < MAX_PARTS:
            if isinstance(node := waiting.pop(0), dict) and id(node) not in parts:
                parts[id(node)], options = node, _options(node)
                waiting += [self._target(node.get("$ref")), *_of(node, "allOf", list)[:MAX_PARTS]]
                waiting += options if len(options) == 1 else []
        return list(parts.values())

    def _target(self, reference: Any) -> Any:
        """None unless it is a JSON pointer into this schema. Nothing is ever fetched."""
        if not isinstance(reference, str):
            return None
        document, _, pointer = reference.partition("#")
        first, *steps = unquote(pointer).split("/")
        if first or document not in ("", self.root.get("$id")):
            return None
        node: Any = self.root
        try:
            for step in steps:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return None
        return node


def _of(node: Schema, key: str, kind: type) -> Any:
    """Empty if it is missing or of another kind."""
    return node[key] if isinstance(node.get(key), kind) else kind()


def _types(node: Schema) -> list[str]:
    named = [kind for kind in _of(node, "type", list) or [node.get("type")] if kind != "null"]
    return list(dict.fromkeys(named)) if all(kind in _TYPES for kind in named) else []


def _options(node: Schema) -> list[Any]:
    options = _of(node, "anyOf", list) or _of(node, "oneOf", list)
    return [option for option in options if option is not False and not (isinstance(option, dict) and _is_null(option))]


def _is_null(node: Schema) -> bool:
    # Zod writes `undefined` as the schema that nothing fits.
    return node.get("type") == "null" or node == {"not": {}}


def _places(node: Schema) -> list[Any]:
    """The schemas of a tuple's members."""
    places: list[Any] = _of(node, "prefixItems", list) or _of(node, "items", list)
    return places


def _is_closed(node: Schema) -> bool:
    return node.get("additionalProperties") is False and "patternProperties" not in node


def _scalars(parts: list[Schema], kinds: list[str]) -> Schema:
    lists = ([part["const"]] if "const" in part else _of(part, "enum", list) for part in parts)
    wanted = str if kinds == ["string"] else object
    found = {
        "type": kinds[0] if len(kinds) == 1 else "",
        "description": next(filter(None, (_of(part, "description", str) for part in parts)), ""),
        "enum": [value for value in next(filter(None, lists), []) if value is not None and isinstance(value, wanted)],
    }
    return {key: value for key, value in found.items() if value}


def _bounds(parts: list[Schema]) -> Schema:
    """Not `pattern`: a server's is in JavaScript's dialect, and could take any time to match."""
    return {
        key: value
        for part in parts
        for key in (*_BOUNDS, *_LENGTHS)
        if type(value := part.get(key)) is int or (type(value) is float and key in _BOUNDS)
    }
