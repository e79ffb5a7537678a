"""A conversation in no provider's format."""

import secrets
import string
from typing import Any, Literal

from ..tools.contract import Record

Json = dict[str, Any]

CHARACTERS_PER_TOKEN = 4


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
    # The call that a tool message answers, and how that went.
    call_id: str = ""
    name: str = ""
    ok: bool = True


class Usage(Record):
    """Token counts. `input` includes what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


def new_call_id() -> str:
    """Nine letters and digits, the one form that every provider takes."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))
