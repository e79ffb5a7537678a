"""A server's prompt as a command: `/mcp__SERVER__PROMPT`, then its arguments by place or as `NAME=VALUE`."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from ..common.errors import ToolError
from ..common.text import one_line
from .settings import qualified_name

if TYPE_CHECKING:
    from mcp.types import Prompt

COMMAND = re.compile(r"/(mcp__[\w-]+)(?:\s+(.*))?", re.DOTALL)

_WORD = re.compile(r'(?:([^\s="]+)=)?(?:"([^"]*)"(?!\S)|(\S*))')


def usage_of(server: str, prompt: "Prompt") -> str:
    return f"/{qualified_name(server, prompt.name)} {arguments_hint(prompt)}".strip()


def arguments_hint(prompt: "Prompt") -> str:
    return one_line(" ".join(each.name if each.required else f"[{each.name}]" for each in prompt.arguments or ()), 200)


def arguments_in(words: str, prompt: "Prompt") -> dict[str, str]:
    """The last place takes all the words that are left, as they were typed. Raises ToolError."""
    names = [each.name for each in prompt.arguments or ()]
    found = [each for each in _WORD.finditer(words) if each[0]]
    given = {each[1]: each[2] or each[3] or "" for each in found if each[1] in names}
    loose, places = [each for each in found if each[1] not in names], [name for name in names if name not in given]
    if loose and not places:
        raise ToolError(f"There is no argument left for {one_line(loose[0][0], 40)!r}.")
    for name, word in zip(places, loose, strict=False):
        given[name] = word[0] if word[1] or word[2] is None else word[2]
    if len(loose) > len(places):
        rest = loose[len(places) - 1 :]
        spaces = {each.start(): words[before.end() : each.start()] for before, each in pairwise(found)}
        given[places[-1]] = "".join(spaces.get(each.start(), "") + each[0] for each in rest).strip()
    return given


def check_complete(given: dict[str, str], prompt: "Prompt") -> None:
    if missing := [each.name for each in prompt.arguments or () if each.required and each.name not in given]:
        raise ToolError(f"It needs {one_line(', '.join(missing))}.")
