"""The few ways in which a call goes on after its opening. Each raises UnreadableError unless the call is whole."""

import json
import re
from collections.abc import Callable
from typing import Any

from ...messages import Call
from ...providers.base import parse_call
from .literals import Cursor, UnreadableError

# Given the tool's name, if the opening holds it.
Reader = Callable[[Cursor, str], list[Call]]

NAME_KEYS = ("name", "tool", "tool_name", "function")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")

_DECODER = json.JSONDecoder(strict=False)
_PRINT = re.compile(r"print\(")
_FUNCTION = re.compile(r"([\w.]{1,80})(?=\()")
_NEXT_FUNCTION = re.compile(r"[,;]?\s*+(?=[\w.]{1,80}\()")
_LIST_END = re.compile(r",?\s*+\]")


def json_calls(cursor: Cursor, name: str) -> list[Call]:
    """`{"name": ..., "arguments": ...}`, or a list of them. Other JSON gives no calls."""
    value = _json(cursor)
    calls = [_call_in(item) for item in (value if isinstance(value, list) else [value])]
    return [call for call in calls if call] if all(calls) else []


def json_arguments(cursor: Cursor, name: str) -> list[Call]:
    return [parse_call("", name, _json(cursor))]


def keywords(cursor: Cursor, name: str) -> list[Call]:
    return [parse_call("", name, cursor.members())]


def python_calls(cursor: Cursor, name: str) -> list[Call]:
    listed, calls = cursor.take("["), []
    while True:
        printed = cursor.take(_PRINT)
        calls += keywords(cursor, cursor.expect(_FUNCTION)[1])
        if printed:
            cursor.expect(")")
        if not cursor.take(_NEXT_FUNCTION):
            break
    if listed:
        cursor.expect(_LIST_END)
    return calls


def tags(key: str, value_end: str, call_end: str) -> Reader:
    """Each argument in a tag, with nothing escaped. So a value ends only where a key or the call's end follows."""
    keys, ending = re.compile(key), re.compile(call_end)
    value_ends = re.compile(rf"{value_end}(?=\s*+(?:{key}|{call_end}))")
    # A value that holds this has lost its own end, and taken the markup after it.
    overrun = re.compile(rf"^[ \t]*+(?:{key}|{call_end})", re.MULTILINE)

    def read(cursor: Cursor, name: str) -> list[Call]:
        arguments = {}
        while not cursor.take(ending):
            opened = cursor.expect(keys)
            closed = value_ends.search(cursor.text, cursor.position)
            end = closed.start() if closed else len(cursor.text)
            if overrun.search(cursor.text, cursor.position, end):
                raise UnreadableError(end, cut_off=False)
            if not closed:
                raise cursor.ran_out()
            arguments[opened[1]], cursor.position = cursor.text[cursor.position : closed.start()], closed.end()
        return [parse_call("", name, arguments)]

    return read


def _json(cursor: Cursor) -> Any:
    cursor.take("")
    try:
        value, cursor.position = _DECODER.raw_decode(cursor.text, cursor.position)
    except (ValueError, RecursionError):
        return cursor.value()  # Perhaps with Python's quotes, or a comma too many.
    return value


def _call_in(item: Any) -> Call | None:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict) or "description" in item:  # With a description it is a tool's definition, echoed.
        return None
    name, key = next((item[key] for key in NAME_KEYS if key in item), None), {*ARGUMENT_KEYS} & {*item}
    return parse_call("", name, item[key.pop()]) if isinstance(name, str) and len(key) == 1 else None
