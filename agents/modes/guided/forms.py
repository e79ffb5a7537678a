"""Questions that are answered in JSON, under a schema. The conversation forgets each, and its answer."""

import json
from collections.abc import Iterable, Sequence

from ... import events as ev
from ...messages import Json

MAX_OPTIONS = 150

BOOLEAN: Json = {"type": "boolean"}
TEXT: Json = {"type": "string"}


def question(topic: str, text: str, optional: Iterable[str] = (), /, **fields: Json) -> ev.RuntimeMessage:
    return ev.RuntimeMessage(
        text=text, purpose="question", facts={"topic": topic, "schema": object_of(fields, optional)}
    )


def object_of(fields: Json, optional: Iterable[str] = ()) -> Json:
    required = [name for name in fields if name not in optional]
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def one_of(options: Sequence[str]) -> Json:
    return {"enum": list(options)} if len(options) <= MAX_OPTIONS else TEXT


def some_of(options: Sequence[str], most: int) -> Json:
    return {"type": "array", "items": one_of(options), "minItems": 1, "maxItems": min(most, len(options))}


def read_object(reply: str) -> Json:
    """Empty if there is none. A server that enforces no schema may have let words stand around it."""
    try:
        found: Json = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))[0]
    except (ValueError, RecursionError):
        return {}
    return found


def chosen(answer: Json, field: str, options: Sequence[str]) -> list[str]:
    """Those of `options` that the answer gives, whether as one or as a list."""
    given = answer.get(field)
    return list(dict.fromkeys(str(each) for each in (given if isinstance(given, list) else [given]) if each in options))
