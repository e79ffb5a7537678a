"""The actions that a guided model chooses among, and the schema that holds it to those that make sense now."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....tools import Tool
from ...messages import Json

MAX_PATHS_IN_SCHEMA = 150
MAX_FILES_IN_EDIT = 4

RULES = """You are Aries, an agent in the user's project. Choose each step with one JSON object on a single line:
{"action":"edit","paths":[...]} to change files; list every file that must change
{"action":"create","path":...} to make a new file
{"action":"read_file","path":...} to see a file
{"action":"grep","pattern":...} to search the files
{"action":"bash","command":...} to run a command
{"action":"answer"} to answer a question
{"action":"done","reply":...} when the work is finished; tell the user what you did
{"action":"blocked","reason":...} if something that the job needs is missing
Write code only when asked for it."""

RENAMING = 'To rename something in all files, choose {"action":"rename","old":...,"new":...}'

_TEXT = {"type": "string"}


@dataclass(frozen=True)
class Menu:
    readable: Sequence[str]
    editable: Sequence[str]
    may_create: bool
    may_answer: bool
    # A report of work is short enough to go in the choice. Any other answer is asked for as plain text.
    reports: bool = False
    # The names that could be renamed, and what to.
    old_names: Sequence[str] = ()
    new_names: Sequence[str] = ()
    may_run: bool = True
    may_search: bool = True
    # Tools beyond the built-in ones that fit the request, and whether there are more to find.
    others: Sequence[Tool] = ()
    may_find: bool = False
    # Its own edit has broken the check. It would search for nothing, give up, and leave that.
    must_mend: bool = False

    def schema(self) -> Json:
        paths = {"type": "array", "items": _one_of(self.editable), "minItems": 1, "maxItems": MAX_FILES_IN_EDIT}
        options = [_option("edit", paths=paths)] if self.editable else []
        if self.old_names and self.new_names:
            options.append(_option("rename", old=_one_of(self.old_names), new=_one_of(self.new_names)))
        options += [_option("create", path=_TEXT)] if self.may_create else []
        options += [_option("read_file", path=_one_of(self.readable))] if self.readable else []
        if self.must_mend and self.editable:
            return {"anyOf": options}
        options += [_option("grep", pattern=_TEXT)] if self.may_search else []
        options += [_option("bash", command=_TEXT)] if self.may_run else []
        options += [_option(each.name, arguments=each.parameters) for each in self.others]
        options += [_option("find_tools", query=_TEXT)] if self.may_find else []
        if self.may_answer:
            options += [_option("done", reply=_TEXT) if self.reports else _option("answer")]
        return {"anyOf": [*options, _option("blocked", reason=_TEXT)]}


def read_choice(reply: str) -> tuple[str, Json] | None:
    """The action and its arguments. A server that enforces no schema may have let words stand around them."""
    try:
        choice, _ = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))
    except (ValueError, RecursionError):
        return None
    action = choice.pop("action", None)
    nested = choice.get("arguments") if len(choice) == 1 else None
    return (action, nested if isinstance(nested, dict) else choice) if isinstance(action, str) else None


def files_to_write(reply: str) -> list[str]:
    action, arguments = read_choice(reply) or ("", {})
    given = arguments.get("paths") or arguments.get("path") if action in ("edit", "create") else None
    paths = given if isinstance(given, list) else [given]
    return list(dict.fromkeys(path for path in paths if path and isinstance(path, str)))[:MAX_FILES_IN_EDIT]


def describe_tools(tools: Sequence[Tool], *, more: bool) -> str:
    lines = [f'{{"action":"{each.name}","arguments":{{...}}}}: {each.usage}. {each.description}' for each in tools]
    return "\n".join([*lines, *(['{"action":"find_tools","query":...} to find more actions'] if more else [])])


def _option(action: str, /, **arguments: Json) -> Json:
    properties: dict[str, Any] = {"action": {"enum": [action]}, **arguments}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _one_of(paths: Sequence[str]) -> Json:
    return {"enum": list(paths)} if len(paths) <= MAX_PATHS_IN_SCHEMA else _TEXT
