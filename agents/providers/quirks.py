"""Where a host or a family of models departs from its protocol. The adapters ask this table, and know no names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

from ..messages import Json, Message, ToolSpec
from .endpoint import Endpoint


@dataclass(frozen=True)
class Quirks:
    # Without this, a line in the assistant's name is put between a result and the user's next words.
    takes_user_after_result: bool = False
    nine_character_ids: bool = False
    # The first call of a turn must carry a signature.
    signs_calls: bool = False
    # An object without properties allows no keys, and an array must say what it holds.
    closed_schemas: bool = False
    reasoning_on_every_turn: bool = False
    # The prompt is cached only if the request asks for it.
    caches_on_request: bool = False
    # `reasoning.effort` instead of `reasoning_effort`.
    nested_effort: bool = False
    # Ollama's `think` is a level, and thinking cannot be switched off.
    thinks_by_level: bool = False
    # The Responses API takes `reasoning` for it.
    reasons: bool = True
    # For the Messages API.
    longest_reply: int = 8192
    thinking: Literal["", "budget", "adaptive"] = ""


# A pattern for "PROVIDER ADDRESS", one for the model's name, and what holds where both match. Later rows win.
_TABLE: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("^gemini |generativelanguage", "", {"signs_calls": True, "closed_schemas": True, "takes_user_after_result": True}),
    ("", "gemini", {"closed_schemas": True}),
    ("", "claude|gemini|gpt", {"takes_user_after_result": True}),
    ("mistral", "", {"nine_character_ids": True}),
    ("", "stral", {"nine_character_ids": True}),
    ("deepseek|moonshot|kimi", "", {"reasoning_on_every_turn": True}),
    (r"^(openrouter|cline) |openrouter\.ai", "", {"nested_effort": True}),
    (r"^openrouter |openrouter\.ai", "^~?anthropic/", {"caches_on_request": True}),
    ("", "gpt-?oss", {"thinks_by_level": True}),
    ("", "^(ft:)?(gpt-[34]|chatgpt-)", {"reasons": False}),
    ("", "claude", {"longest_reply": 32_000, "thinking": "adaptive"}),
    ("", r"claude-(3-7|\w+-4(-[0-5])?(-\d{8}|-latest)?$)", {"thinking": "budget"}),
    ("", "claude-3-5", {"longest_reply": 8192, "thinking": ""}),
    ("", "claude-3-(haiku|sonnet|opus)", {"longest_reply": 4096, "thinking": ""}),
)


def quirks_of(endpoint: Endpoint, model: str) -> Quirks:
    quirks, host = Quirks(), f"{endpoint.name} {endpoint.address}"
    for hosts, models, facts in _TABLE:
        if re.search(hosts, host, re.IGNORECASE) and re.search(models, model, re.IGNORECASE):
            quirks = replace(quirks, **facts)
    return quirks


def declared(tool: ToolSpec, quirks: Quirks) -> Json:
    """A tool as a function of the chat protocols."""
    function = tool.model_dump()
    if quirks.closed_schemas and (parameters := function.pop("parameters")).get("properties"):
        function["parameters"] = _closed(parameters)
    return function


def _closed(node: Json) -> Json:
    """An open object becomes a string of JSON, which is read back when the call's arguments are mended."""
    if node.get("type") == "object" and not node.get("properties"):
        return {"type": "string", "description": f"{node.get('description', '')} A JSON object, as text.".lstrip()}
    closed = dict(node)
    if node.get("type") == "array":
        closed["items"] = _closed(node.get("items") or {"type": "string"})
    if "properties" in node:
        closed["properties"] = {name: _closed(inner) for name, inner in node["properties"].items()}
    if "anyOf" in node:
        closed["anyOf"] = [_closed(option) for option in node["anyOf"]]
    return closed


_AFTER_RESULTS = Message(role="assistant", text="I have the results.")


def alternating(messages: Iterable[Message], quirks: Quirks) -> list[Message]:
    turns: list[Message] = []
    for message in _with_images_apart(messages):
        last = turns[-1] if turns else None
        if last and last.role == message.role != "tool":
            text = "\n\n".join(filter(None, [last.text, message.text]))
            turns[-1] = message.model_copy(update={"text": text, "images": last.images + message.images})
            continue
        if last and (last.role, message.role) == ("tool", "user") and not quirks.takes_user_after_result:
            turns.append(_AFTER_RESULTS)
        turns.append(message)
    return turns


def _with_images_apart(messages: Iterable[Message]) -> Iterator[Message]:
    """In these protocols only the user shows images, so those of a turn's results follow the last of them."""
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if not are_results:
            yield from group
            continue
        results = list(group)
        yield from (result.model_copy(update={"images": ()}) if result.images else result for result in results)
        for result in (result for result in results if result.images):
            yield Message(role="user", text=f"The images in the result of {result.name}:", images=result.images)
