"""The few ways in which a call goes on after its opening. Each raises UnreadableError unless the call is whole."""

import codecs
import json
import re
from collections.abc import Callable
from typing import Any

from ....tools.common.patterns import deferred
from ...messages import Call, Json
from ...providers.base import MAX_ARGUMENT_DEPTH, parse_call

# Gemma's quotes are tokens, and nothing between them is escaped.
_VERBATIM_QUOTES = ('<|"|>', "<escape>")
_QUOTE = deferred(r"""(?P<raw>r?)(?P<quote>"{3}|'{3}|"|')""")
_STRING_BODIES = {
    quote: deferred(rf"((?:[^\\{quote[0]}]++|\\.|(?!{quote}){quote[0]})*+){quote}", re.DOTALL)
    for quote in ('"""', "'''", '"', "'")
}
_ESCAPE = deferred(r"""\\(?:[\n\\'"abfnrtv]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})""")
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_SCALAR = deferred(rf"-?(?:0|[1-9][0-9]{{0,99}})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|{'|'.join(_WORDS)}")
_KEY = deferred(r"([\w-]++)\s*+[:=]")
_SPACE = deferred(r"\s*")
_LAST_WORD = deferred(r"""[^\s)\]}`]{0,100}\s*+\Z""")
_CLOSERS = {"{": "}", "(": ")", "[": "]"}


class UnreadableError(Exception):
    def __init__(self, position: int, *, cut_off: bool) -> None:
        self.position, self.cut_off = position, cut_off


class Cursor:
    def __init__(self, text: str, position: int) -> None:
        self.text, self.position = text, position

    def take(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        """Step over white space and `pattern`, if that comes next. A string stands for itself."""
        self._skip_space()
        pattern = re.compile(re.escape(pattern)) if isinstance(pattern, str) else pattern
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def expect(self, pattern: re.Pattern[str] | str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.unreadable()

    def unreadable(self) -> UnreadableError:
        return UnreadableError(self.position, cut_off=bool(_LAST_WORD.match(self.text, self.position)))

    def ran_out(self) -> UnreadableError:
        return UnreadableError(len(self.text), cut_off=True)

    def value(self, depth: int = 0) -> Any:
        if (text := self._string()) is not None:
            return text
        if scalar := self.take(_SCALAR):
            return _WORDS[scalar[0]] if scalar[0] in _WORDS else json.loads(scalar[0])
        if self.text.startswith("{", self.position):
            return self.members(depth)
        closer, items = self._open(depth), []
        while not self.take(closer):
            items.append(self.value(depth + 1))
            self._end_item(closer)
        return items

    def members(self, depth: int = 0) -> Json:
        """`{key: value}` or `(key=value)`. Values without a key are named by position: `#0`, `#1`."""
        closer = self._open(depth)
        members: Json = {}
        while not self.take(closer):
            if bare := self.take(_KEY):
                key, value = bare[1], self.value(depth + 1)
            elif isinstance(first := self.value(depth + 1), str) and self.take(":"):
                key, value = first, self.value(depth + 1)
            elif closer == ")":
                key, value = f"#{len(members)}", first
            else:
                raise self.unreadable()
            members[key] = value
            self._end_item(closer)
        return members

    def _skip_space(self) -> None:
        if space := _SPACE.match(self.text, self.position):
            self.position = space.end()

    def _open(self, depth: int) -> str:
        self._skip_space()
        closer = _CLOSERS.get(self.text[self.position : self.position + 1])
        if not closer or depth > MAX_ARGUMENT_DEPTH:
            raise self.unreadable()
        self.position += 1
        return closer

    def _end_item(self, closer: str) -> None:
        if not self.take(",") and not self.text.startswith(closer, self.position):
            raise self.unreadable()

    def _string(self) -> str | None:
        for quote in _VERBATIM_QUOTES:
            if self.take(quote):
                if (end := self.text.find(quote, start := self.position)) < 0:
                    raise self.ran_out()
                self.position = end + len(quote)
                return self.text[start:end]
        if not (opening := self.take(_QUOTE)):
            return None
        if not (body := _STRING_BODIES[opening["quote"]].match(self.text, self.position)):
            raise self.ran_out()
        self.position = body.end()
        return body[1] if opening["raw"] else _unescaped(body[1])


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins the halves of an emoji.


# Given the tool's name, if the opening holds it.
Reader = Callable[[Cursor, str], list[Call]]

NAME_KEYS = ("name", "tool", "tool_name", "function")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")

_DECODER = json.JSONDecoder(strict=False)
_PRINT = deferred(r"print\(")
_FUNCTION = deferred(r"([\w.]{1,80})(?=\()")
_NEXT_FUNCTION = deferred(r"[,;]?\s*+(?=[\w.]{1,80}\()")
_LIST_END = deferred(r",?\s*+\]")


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
    keys, ending = deferred(key), deferred(call_end)
    value_ends = deferred(rf"{value_end}(?=\s*+(?:{key}|{call_end}))")
    # A value that holds this has lost its own end, and taken the markup after it.
    overrun = deferred(rf"^[ \t]*+(?:{key}|{call_end})", re.MULTILINE)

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
