"""A conversation in no provider's format."""

import secrets
import string
from typing import Any, Literal

from ..tools.contract import Image, Record

Json = dict[str, Any]

CHARACTERS_PER_TOKEN = 4
# Providers charge from about 250 to 1,600.
IMAGE_TOKENS = 800
# Whose words a message holds, where compaction has to know: `output` is a result or a file in a user message.
Origin = Literal["", "user", "output", "map", "checkpoint", "standing", "instructions"]


def tokens_in(text: str) -> int:
    """An estimate. Other scripts cost more: a Cyrillic letter counts as over half a token, a Chinese one as one."""
    extra_bytes = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return (len(text) + extra_bytes * 3 // 2) // CHARACTERS_PER_TOKEN


class ToolSpec(Record):
    name: str
    description: str
    parameters: Json


class Call(Record):
    id: str
    name: str
    arguments: Json
    # Why the call cannot run, when its arguments arrived broken.
    fault: str = ""


class Message(Record):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[Call, ...] = ()
    # A provider's own record of an assistant turn, signatures included. It never leaves its epoch.
    replay: Json | None = None
    # Whether an assistant turn was commentary or a final answer, if its model said so. It outlasts `replay`.
    phase: str = ""
    # The call that a tool message answers, and how that went. A user message's name lists the files that it shows.
    call_id: str = ""
    name: str = ""
    ok: bool = True
    origin: Origin = ""
    images: tuple[Image, ...] = ()

    @property
    def estimated_tokens(self) -> int:
        calls = sum(15 + tokens_in(str(call.arguments)) for call in self.calls)
        return 10 + tokens_in(self.text) + calls + IMAGE_TOKENS * len(self.images)


class Usage(Record):
    """Token counts. `input` includes what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{kind: count + getattr(other, kind) for kind, count in self})


def new_call_id() -> str:
    """Nine letters and digits, the one form that every provider takes."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))
