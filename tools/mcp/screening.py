"""A server's answer before the SDK reads it, which would refuse a whole list for one malformed entry. It blocks."""

import json
from collections.abc import Callable
from typing import Any

from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types.methods import validate_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from ..common.text import one_line
from .variables import Mask

Json = dict[str, Any]

MAX_ENTRY_CHARACTERS = 1_000_000
MAX_NESTING = 100

# For each method, the key of its list and what an entry is called.
_LISTS = {
    "tools/list": ("tools", "tool"),
    "prompts/list": ("prompts", "prompt"),
    "resources/list": ("resources", "resource"),
    "resources/templates/list": ("resourceTemplates", "resource"),
}
# A fault in any other field is no reason to lose the entry.
_USED = ("name", "title", "description", "inputSchema", "arguments", "uri", "uriTemplate")


def screened(method: str, version: str, answer: Json, mask: Mask, on_loss: Callable[[str], None]) -> Json:
    """Without secrets, and without the entries that cannot be used. `on_loss` is told of each of those."""
    result: Json = _cleaned(answer, mask, MAX_NESTING)
    key, noun = _LISTS.get(method, ("", ""))
    if not key or not isinstance(result.get(key), list):
        return result
    validate_server_result(method, version, result | {key: []})
    kept = []
    for number, given in enumerate(result[key], 1):
        entry = _trimmed(given) if isinstance(given, dict) else {}
        if fault := _fault(method, version, result | {key: [entry]}, entry):
            name = entry["name"] if isinstance(entry.get("name"), str) and entry["name"] else f"number {number}"
            on_loss(f"{noun} {one_line(name, 80)}: {one_line(fault, 200)}")
        else:
            kept.append(entry)
    return result | {key: kept}


def _cleaned(value: Any, mask: Mask, depth: int) -> Any:
    if isinstance(value, str):  # A server in JavaScript that cuts a text short can leave half of a surrogate pair.
        return mask.text(value if value.isascii() else value.encode(errors="replace").decode())
    if isinstance(value, dict | list) and not depth:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {_cleaned(key, mask, 0): _cleaned(item, mask, depth - 1) for key, item in value.items()}
    return [_cleaned(item, mask, depth - 1) for item in value] if isinstance(value, list) else value


def _trimmed(given: Json) -> Json:
    entry = {key: given[key] for key in _USED if given.get(key) is not None}
    if isinstance(schema := entry.get("inputSchema"), dict):
        entry["inputSchema"] = schema = {"type": "object"} | schema
        if isinstance(properties := schema.get("properties"), dict):
            schema["properties"] = {
                name: node if isinstance(node, dict | bool) else {} for name, node in properties.items()
            }
    return entry


def _fault(method: str, version: str, result: Json, entry: Json) -> str:
    if len(json.dumps(entry)) > MAX_ENTRY_CHARACTERS:
        return f"it has more than {MAX_ENTRY_CHARACTERS:,} characters"
    try:
        validate_server_result(method, version, result)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'][2:]))}: {first['msg']}"
    is_checked = method == "tools/list" and version in MODERN_PROTOCOL_VERSIONS
    return (find_invalid_x_mcp_header(entry["inputSchema"]) or "") if is_checked else ""
