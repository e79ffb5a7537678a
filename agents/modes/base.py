from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from .. import events as ev
from ..messages import Call, Json, ToolSpec
from ..providers.base import Reply, Request
from ..session.state import State

MAX_ATTEMPTS = 15


@dataclass(frozen=True)
class ParsedReply:
    """What a reply amounts to."""

    kind: Literal["answer", "work", "choice"]
    text: str = ""
    calls: Sequence[Call] = ()
    replay: Json | None = None
    then: Sequence[ev.Event] = ()

    @classmethod
    def retry(cls, advice: str, text: str = "") -> "ParsedReply":
        return cls("work", text, then=[ev.RuntimeMessage(text=advice, purpose="retry", summary=advice)])


class Mode(Protocol):
    @property
    def rules(self) -> str:
        """The start of the system prompt."""

    @property
    def tools(self) -> Sequence[ToolSpec]: ...

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        """What has to happen before the model is asked. The loop comes back until there is nothing."""

    async def request(self, state: State) -> Request: ...

    async def interpret(self, reply: Reply, state: State) -> ParsedReply: ...
