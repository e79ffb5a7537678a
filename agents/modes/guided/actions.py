"""The actions that a guided model chooses among, and the schema that holds it to those that make sense now."""

import json
from collections.abc import Sequence
from typing import Any

from ...messages import Json

MAX_PATHS_IN_SCHEMA = 150

RULES = """You are Aries, an agent working in the user's project. Choose each step with one JSON object:
{"action":"read_file","path":...} to see a file
{"action":"edit","path":...} to change a file
{"action":"create","path":...} to make a new file
{"action":"grep","pattern":...} to search the files
{"action":"bash","command":...} to run a command
{"action":"answer"} to reply to the user, when no work is left
{"action":"blocked","reason":...} if the job cannot be done
Write code only when asked for it."""


def choice_schema(*, readable: Sequence[str], editable: Sequence[str], may_answer: bool) -> Json:
    options = [_option("edit", path=_one_of(editable))] if editable else []
    options += [_option("read_file", path=_one_of(readable))] if readable else []
    text = {"type": "string"}
    options += [_option("create", path=text), _option("grep", pattern=text), _option("bash", command=text)]
    options += [_option("answer")] if may_answer else []
    return {"anyOf": [*options, _option("blocked", reason=text)]}


def read_choice(reply: str) -> tuple[str, Json] | None:
    """The action and its arguments. A server that enforces no schema may have let words stand around them."""
    try:
        choice, _ = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))
    except (ValueError, RecursionError):
        return None
    action = choice.pop("action", None)
    return (action, choice) if isinstance(action, str) else None


def _option(action: str, **arguments: Json) -> Json:
    properties: dict[str, Any] = {"action": {"enum": [action]}, **arguments}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _one_of(paths: Sequence[str]) -> Json:
    return {"enum": list(paths)} if len(paths) <= MAX_PATHS_IN_SCHEMA else {"type": "string"}
