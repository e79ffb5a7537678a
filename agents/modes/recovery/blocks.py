"""SEARCH/REPLACE blocks, and the files that they are meant for."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....tools import ToolError
from ...messages import Call
from .readers import UnreadableError

Exists = Callable[[str], bool]

OPENING = r"^(?P<indent>[ \t]{0,12}+)(?P<marker><{5,9}|-{5,9}) ?SEARCH>?(?:[ :]{1,2}(?P<file>\S{1,200}))?[ \t]*+\r?$"

_OPENING = re.compile(OPENING, re.MULTILINE)
_ENDING = re.compile(r"^[ \t]*+(?:>{5,9}|\+{5,9}) ?REPLACE[ \t]*+\r?$", re.MULTILINE)
_PATH = re.compile(r"[\w./~@+-]*(?:\.[A-Za-z]\w*|/[\w-]+|\b(?:Makefile|Dockerfile|Gemfile|Justfile|LICENSE))")
_WORD = re.compile(r"[\w./~@+-]+")
# What stands around a name on a line of its own: a heading, a comment, emphasis, a label or a tag.
_DRESSED = re.compile(
    r"(?:[\s#*`\"'>\[]|//|/\*|--? |<!--|\d+\. |<(?:path|file)>)*+(?:(?:file(?: ?name| ?path)?|path)\W{0,2}:)?"
    r"[\s*`\"']*+(.+?)(?:[\s*`\"':\]]|\*/|-->|</(?:path|file)>)*+",
    re.IGNORECASE,
)
_STAND_IN = re.compile(r"path/to/|^(?:file_?name|your_?file|some_?file)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    search: str
    replace: str
    # Why it cannot be applied.
    fault: str = ""


def read_block(text: str, opening: re.Match[str]) -> tuple[Block, int]:
    """The block, and where it ends."""
    if not (ending := _ENDING.search(text, opening.end())):
        raise UnreadableError(len(text), cut_off=True)
    body = text[opening.end() + 1 : ending.start()]
    if indent := opening["indent"]:
        body = re.sub(rf"(?m)^{indent}", "", body)
    # A line of another length is an underline in the file, unless there is no better divider.
    halves = re.split(rf"(?m)^={{{len(opening['marker'])}}}[ \t]*+\r?\n", body)
    halves = halves if len(halves) > 1 else re.split(r"(?m)^={5,9}[ \t]*+\r?\n", body)
    if _OPENING.search(body):
        return Block("", "", "A SEARCH block has no `>>>>>>> REPLACE` line"), ending.end()
    if len(halves) != 2:
        return Block("", "", f"A SEARCH block has {len(halves) - 1} `=======` dividers instead of one"), ending.end()
    return Block(*halves), ending.end()


def name_on(line: str, exists: Exists | None) -> str:
    """The file's name, if the line holds nothing else."""
    name = dressed[1] if (dressed := _DRESSED.fullmatch(line.strip())) else ""
    return name if _PATH.fullmatch(name) or (exists and re.search(r"\w", name) and exists(name)) else ""


def names_in(line: str) -> list[str]:
    words = (word.rstrip(".") for word in _WORD.findall(line))
    return list(dict.fromkeys(word for word in words if _PATH.fullmatch(word)))


def is_stand_in(name: str, exists: Exists | None) -> bool:
    return bool(_STAND_IN.search(name)) and not (exists and exists(name))


def call_for(block: Block, named: str, intro: str, earlier: Sequence[Call], exists: Exists | None) -> Call:
    """The edit to the file that is named, or else mentioned in `intro`, or else was edited last."""
    if block.fault:
        raise ToolError(f"{block.fault}, so nothing ran. Write it again, or call edit_file.")
    edited = [str(call.arguments.get("path", "")) for call in earlier if call.name in ("edit_file", "write_file")]
    creates = not block.search.strip()
    mentioned = names_in(intro.strip().rpartition("\n")[2])
    if exists and not creates:  # `self.total` looks like a file too.
        mentioned = [name for name in mentioned if name in edited or exists(name)]
    names = [named] if named else mentioned or edited[-1:]
    if len(names) != 1:
        raise ToolError("A SEARCH block does not name its file, so nothing ran. Put the path on the line above it.")
    path = names[0]
    # An earlier command may make the file, and then it is no longer new.
    if not creates or not exists or len(edited) != len(earlier):
        return Call(id="", name="edit_file", arguments={"path": path, "search": block.search, "replace": block.replace})
    if exists(path) or posixpath.normpath(path) in map(posixpath.normpath, edited):
        raise ToolError(f"An empty SEARCH makes a new file, but {path} exists, so nothing ran. Quote the old lines.")
    return Call(id="", name="write_file", arguments={"path": path, "content": block.replace})
