"""Questions that are answered in JSON, under a schema. The conversation forgets each, and its answer."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ....tools import Tool
from ... import events as ev
from ...messages import Json

MAX_OPTIONS = 150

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


MAX_FILES_IN_EDIT = 4

HOW_TO_CHOOSE = "Choose each step with one JSON object on a single line:"
CHANGING = """{"action":"edit","paths":[...]} to change files; list every file that must change
{"action":"create","path":...} to make a new file"""
LOOKING = """{"action":"read_file","path":...} to see a file
{"action":"grep","pattern":...} to search the files
{"action":"bash","command":...} to run a command"""
ENDING = """{"action":"answer"} to answer the user
{"action":"blocked","reason":...} if something that the job needs is missing"""
REPORTING = '{"action":"done","reply":...} when the work is finished; tell the user what you did'


@dataclass(frozen=True)
class Menu:
    readable: Sequence[str] = ()
    editable: Sequence[str] = ()
    may_create: bool = False
    may_answer: bool = False
    # A report of work is short enough to go in the choice. Any other answer is asked for as plain text.
    reports: bool = False
    may_run: bool = False
    may_search: bool = False
    # Tools beyond the built-in ones that fit the request, and whether there are more to find.
    others: Sequence[Tool] = ()
    may_find: bool = False
    may_give_up: bool = True

    def schema(self) -> Json:
        options = [_option("edit", paths=some_of(self.editable, MAX_FILES_IN_EDIT))] if self.editable else []
        options += [_option("create", path=TEXT)] if self.may_create else []
        options += [_option("read_file", path=one_of(self.readable))] if self.readable else []
        options += [_option("grep", pattern=TEXT)] if self.may_search else []
        options += [_option("bash", command=TEXT)] if self.may_run else []
        options += [_option(each.name, arguments=each.parameters) for each in self.others]
        options += [_option("find_tools", query=TEXT)] if self.may_find else []
        if self.may_answer:
            options += [_option("done", reply=TEXT) if self.reports else _option("answer")]
        return {"anyOf": options + [_option("blocked", reason=TEXT)] * (self.may_give_up or not options)}


def read_choice(reply: str) -> tuple[str, Json] | None:
    """The action and its arguments."""
    choice = read_object(reply)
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
    return object_of({"action": one_of([action]), **arguments})
