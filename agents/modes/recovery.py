"""Tool calls that a model wrote as JSON in its text."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ..messages import Call
from ..providers.base import parse_call

MAX_CANDIDATES = 200

_DECODER = json.JSONDecoder(strict=False)
_THOUGHT = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
# A call starts a line or follows a marker; JSON in the middle of a sentence is only being talked about.
_OPENING = re.compile(
    r"(?:(?P<tag><tool_call>|<\|python_tag\|>|\[TOOL_CALLS\])\s*|^[ \t]*(?:```(?:json|tool_call)?\s*)?)"
    r"(?=\[?\s*\{\s*\")",
    re.MULTILINE,
)
_CLOSING = re.compile(r"\s*(?:```(?!\w)|</tool_call>|[;,])*")
_NAME = re.compile(r'\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"')
_EXAMPLE = re.compile(r"\b(example|e\.g|for instance|such as|looks? like|would|could|you can|format)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Recovered:
    text: str
    calls: list[Call] = field(default_factory=list)
    cut_off: bool = False


def recover_calls(reply: str, tools: Collection[str]) -> Recovered:
    """Calls to `tools`, and the text without them.

    Unless it is tagged as one, a call must end the reply and not be introduced as an example.
    """
    text = _THOUGHT.sub("", reply)
    calls: list[Call] = []
    prose: list[str] = []
    position = searched = 0
    tagged = True
    for _ in range(MAX_CANDIDATES):
        if not (opening := _OPENING.search(text, searched)):
            break
        try:
            value, end = _DECODER.raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            named = _NAME.match(text, opening.end())
            if named and named[1] in tools and not _EXAMPLE.search(text, position, opening.start()):
                return Recovered(text[: opening.start()].strip(), cut_off=True)
            searched = opening.end() + 1
            continue
        searched = end
        if found := _calls_in(value, tools):
            calls += found
            prose.append(text[position : opening.start()])
            tagged = tagged and bool(opening["tag"])
            position = searched = closing.end() if (closing := _CLOSING.match(text, end)) else end
    rest = text[position:].strip()
    if not calls or (not tagged and rest) or any(_EXAMPLE.search(part.strip()[-120:]) for part in prose if not tagged):
        return Recovered(reply)
    return Recovered("\n".join(filter(None, (part.strip() for part in (*prose, rest)))), calls)


def _calls_in(value: Any, tools: Collection[str]) -> list[Call]:
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict) or not isinstance(name := item.get("name"), str) or name not in tools:
            return []
        key = next((key for key in ("arguments", "parameters") if key in item), None)
        if key is None or "description" in item:  # With a description it is a tool's definition, echoed.
            return []
        calls.append(parse_call("", name, item[key]))
    return calls
