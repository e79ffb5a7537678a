"""The files, tools and other memories that a text points to. These are the graph's edges."""

import re

from . import families
from .model import Memory, id_from

MAX_EDGES = 40

_FILE = re.compile(
    r"(?<![\w./@-])(?:\./)?((?:[\w.-]{1,80}/){0,10}(?:[\w.-]{0,80}\.(?:py|[cm]?[jt]sx?|go|rs|java|c|h|cpp|rb|sh|md|txt"
    r"|toml|ya?ml|json|ini|cfg|csv|sql|html|css|lock|env)|[A-Z][a-z]+file))(?![\w/])"
)
_COMMAND = re.compile(r"`(?:\w+=\S+ )*(?:python3? -m )?([a-z][\w-]{1,30}) [^`\n]{1,300}`")
_ALSO_WORDS = {"black", "fish", "nose", "hatch", "poetry", "yarn", "bun", "sublime", "mocha", "jest", "ava", "safari"}
_PROGRAMS = {name for names in families.TOOLS.values() for name in names.split()} - _ALSO_WORDS
_PROGRAM = re.compile(rf"\b({'|'.join(sorted({*_PROGRAMS, 'git', 'cargo', 'kubectl', 'terraform'}))})\b")
_WIKI_LINK = re.compile(r"\[\[(\w{1,40})\]\]")


def nodes_in(text: str) -> list[str]:
    files = [f"file:{name}" for name in _FILE.findall(text)] if "." in text or "file" in text else []
    return [*files, *(f"tool:{name}" for name in (*_COMMAND.findall(text), *_PROGRAM.findall(text.lower())))]


def nodes_of(memory: Memory) -> list[str]:
    episodes = (episode_id(event) for event in memory.events)
    others = (*memory.replaces, *memory.links, *episodes, *_WIKI_LINK.findall(memory.text))
    nodes = [
        *(f"memory:{other}" for other in others if other != memory.id),
        *nodes_in(memory.text),
        *(f"file:{name}" for name in memory.files),
        *(f"tool:{name}" for name in memory.tools),
    ]
    return list(dict.fromkeys(nodes))[:MAX_EDGES]


def episode_id(event: str) -> str:
    """The id of the episode that tells of `event`, if one does."""
    return id_from("episode", event)
