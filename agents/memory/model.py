"""A memory, how it has fared, and a search's result."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from ...tools.contract import Record

MAX_TEXT_CHARACTERS = 20_000
GLOBAL = "global"

Kind = Literal["fact", "preference", "lesson", "procedure", "episode"]
Standing = Literal["active", "proposed", "replaced"]
Origin = Literal["local", "cloud"]

# The sources of what Aries has learnt from conversations.
LEARNERS = ("dream", "model")


class Memory(Record):
    id: str
    text: str
    kind: Kind = "fact"
    # Its file, from the memory folder. The file's place is what decides the scope.
    path: str = ""
    # Who or what it came from: `user`, `dream`, `model`, a session, or an imported source.
    source: str = "user"
    time: float = 0
    importance: float = Field(default=0.5, ge=0, le=1, allow_inf_nan=False)
    status: Standing = "active"
    pinned: bool = False
    # No cloud model is given it.
    private: bool = False
    # Where the model ran that it was said to.
    origin: Origin | Literal[""] = ""
    # A dream would like it pinned, which only the user can grant.
    pin_proposed: bool = False
    # Why a proposal waits.
    reason: str = ""
    # Further words by which it is found, such as its topic in English, or the job in which it was learnt.
    about: str = ""
    # The user's own words, where the text differs from them.
    said: str = ""
    # The events that it came from, as SESSION:SEQ. The first is the one at which it was learnt.
    events: tuple[str, ...] = ()
    # The ids of other memories.
    replaces: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    replaced: float | None = None
    files: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    # Keys of the file's header that mean nothing to Aries, and are written back as they were.
    foreign: dict[str, Any] = Field(default_factory=dict)

    @property
    def scope(self) -> str:
        return GLOBAL if self.path.startswith(f"{GLOBAL}/") else "project"

    @property
    def waits(self) -> bool:
        return self.status == "proposed" or (self.pin_proposed and self.status == "active")

    @property
    def wording(self) -> str:
        return id_from(self.text)

    @property
    def sessions(self) -> set[str]:
        return {event.partition(":")[0] for event in self.events}

    def from_origin(self, origin: Origin) -> "Memory":
        return self.changed(origin=origin, private=self.private or origin == "local")

    def changed(self, **fields: Any) -> "Memory":
        return self.model_copy(update=fields)


@dataclass(frozen=True)
class RecallRecord:
    """How the runs ended that recalled a memory in its present wording."""

    runs: int = 0
    verified: int = 0
    failed: int = 0

    @property
    def demoted(self) -> bool:
        return self.failed >= 3 and self.failed > 2 * (self.runs - self.failed)

    @property
    def weight(self) -> float:
        return (self.runs - self.failed + 3) / (self.runs + 3)


@dataclass(frozen=True)
class MemoryHit:
    memory: Memory
    score: float
    # Why it was found, for a person to read.
    reasons: tuple[str, ...]
    # How much it has in common with the query, in distinctive words.
    bearing: float


class BrokenFileError(Exception):
    """The message says what is wrong with the file."""


def new_id() -> str:
    return secrets.token_hex(5)


def id_from(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:12]


MAX_EDGES = 40

_FILE = re.compile(
    r"(?<![\w./@-])(?:\./)?((?:[\w.-]{1,80}/){0,10}(?:[\w.-]{0,80}\.(?:py|[cm]?[jt]sx?|go|rs|java|c|h|cpp|rb|sh|md|txt"
    r"|toml|ya?ml|json|ini|cfg|csv|sql|html|css|lock|env)|[A-Z][a-z]+file))(?![\w/])"
)
_COMMAND = re.compile(r"`(?:\w+=\S+ )*(?:python3? -m )?([a-z][\w-]{1,30}) [^`\n]{1,300}`")
_PROGRAMS = """vim neovim nvim emacs helix nano vscode zed kakoune pycharm intellij bash zsh nushell powershell pip uv
pipenv conda pdm npm pnpm pytest unittest nose vitest ruff yapf mypy pyright docker podman postgres postgresql mysql
mariadb sqlite mongodb firefox chrome chromium git cargo kubectl terraform"""
_PROGRAM = re.compile(rf"\b({'|'.join(_PROGRAMS.split())})\b")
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
