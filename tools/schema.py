"""JSON Schema cut down to what every provider accepts, which is also what costs the fewest tokens."""

from typing import Any

Schema = dict[str, Any]

_KEPT = ("type", "description", "enum", "required")


def portable_schema(schema: Schema) -> Schema:
    """Inline references and drop titles, defaults, bounds and nulls. Validation still enforces the bounds."""
    return {"properties": {}} | _simplify(schema, schema.get("$defs", {}), ())


def _simplify(node: Schema, definitions: Schema, entered: tuple[str, ...]) -> Schema:
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        if name in entered:
            return {"type": "object"}
        return _simplify(definitions[name] | _without(node, "$ref"), definitions, (*entered, name))
    options = [option for option in node.get("anyOf") or node.get("oneOf", []) if option.get("type") != "null"]
    if len(options) == 1:
        return _simplify(options[0] | _without(node, "anyOf", "oneOf"), definitions, entered)

    simple = {key: node[key] for key in _KEPT if key in node}
    if "const" in node:
        simple["enum"] = [node["const"]]
    if options:
        simple["anyOf"] = [_simplify(option, definitions, entered) for option in options]
    if "items" in node:
        simple["items"] = _simplify(node["items"], definitions, entered)
    if "properties" in node:
        simple["properties"] = {key: _simplify(sub, definitions, entered) for key, sub in node["properties"].items()}
    return simple


def _without(node: Schema, *keys: str) -> Schema:
    return {key: value for key, value in node.items() if key not in keys}
