"""What the loop asks of a provider, and what it gets back."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..config.settings import ModelSettings
from ..messages import Call, Json, Message, ToolSpec, Usage, tokens_in
from .endpoint import Endpoint
from .failures import BadRequestError, Failure, ProviderError
from .quirks import quirks_of

MAX_ARGUMENT_DEPTH = 50
LARGEST_SMALL_PARAMETERS = 10e9

# Is shown each HTTP response, before its body is read.
ResponseHook = Callable[[Any], Awaitable[None]]


@dataclass(frozen=True)
class Reading:
    """How far a local model has got with a request. The fields are those of the event `ModelReading`."""

    tokens: int
    done: int | None = None
    speed: float = 0


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    # A JSON schema for the reply. A provider that cannot enforce it leaves it to the prompt.
    schema: Json | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    # Text at which a local model stops writing. It is left out of the reply.
    stop: str | None = None
    # Says, of the text so far, that the rest is not worth waiting for.
    enough: Callable[[str], bool] | None = None
    # The window that it was made for.
    window: int = 0
    # Its cap leaves room for thinking, and it has no stop that thinking could meet.
    room_to_think: bool = False
    on_reading: Callable[[Reading], None] | None = None

    @property
    def forbids_thinking(self) -> bool:
        """A local server counts thinking against the cap, and ends it at the stop."""
        return bool(self.schema or self.max_tokens or self.stop) and not self.room_to_think

    @property
    def estimated_tokens(self) -> int:
        tools = sum(18 + tokens_in(f"{spec.description}{spec.parameters}") for spec in self.tools)
        return tokens_in(self.system) + tools + sum(message.estimated_tokens for message in self.messages)


@dataclass
class Reply:
    text: str = ""
    thinking: str = ""
    calls: list[Call] = field(default_factory=list)
    replay: Json | None = None
    phase: str = ""
    usage: Usage = field(default_factory=Usage)
    # What the provider says that it charged.
    cost: float | None = None
    cut_off: bool = False
    # How long the server says that it read before it wrote.
    reading_seconds: float = 0


@dataclass(frozen=True)
class ModelInfo:
    local: bool
    native_tools: bool = True
    parameters: float | None = None
    # Where a server does not say, it is tried.
    sees: bool = True
    thinks: bool = False

    @property
    def is_small(self) -> bool:
        return self.local and self.parameters is not None and self.parameters <= LARGEST_SMALL_PARAMETERS


class Listener(Protocol):
    async def text(self, piece: str) -> None: ...

    async def thinking(self, piece: str) -> None: ...

    async def warn(self, text: str) -> None: ...

    async def retry(self, reason: str, wait: float) -> None: ...


class NullListener:
    """The listener for a reply that nobody watches."""

    async def text(self, piece: str) -> None: ...

    async def thinking(self, piece: str) -> None: ...

    async def warn(self, text: str) -> None: ...

    async def retry(self, reason: str, wait: float) -> None: ...


class Provider(ABC):
    def __init__(
        self, endpoint: Endpoint, model: str, settings: ModelSettings, on_response: ResponseHook | None = None
    ) -> None:
        self.endpoint = endpoint
        self.model = model
        self.settings = settings
        self.on_response = on_response
        self.quirks = quirks_of(endpoint, model)
        self._refused_fields: set[str] = set()
        # The context window in force, in tokens; 0 while it is unknown.
        self.window = settings.num_ctx or 0

    @abstractmethod
    async def connect(self) -> ModelInfo:
        """Get ready, and learn about the model. None of the conversation is sent."""

    @abstractmethod
    async def complete(self, request: Request, listener: Listener) -> Reply:
        """Make one streamed request. Raises ProviderError."""

    @abstractmethod
    async def close(self) -> None: ...

    @property
    def caps_replies(self) -> bool:
        """Whether a request's cap, stop and schema are sent. A cloud is left to end its replies itself."""
        return self.endpoint.local or self.endpoint.protocol == "ollama"

    async def probe(self) -> None:  # noqa: B027
        """Raise if a local server is down, where `connect` would not have noticed."""

    async def with_optional(self, fields: Json, send: Callable[[Json], Awaitable[Reply]], listener: Listener) -> Reply:
        """`send` those of `fields` that the host takes. One that it refuses by name is left out from then on."""
        taken = {name: value for name, value in fields.items() if value and name not in self._refused_fields}
        try:
            return await send(taken)
        except BadRequestError as error:
            if not (refused := next(filter(error.names, taken), None)):
                raise
            value, reason = taken.pop(refused), str(error)
        reply = await self.with_optional(taken, send, listener)
        self._refused_fields.add(refused)
        if self.settings.effort and self.settings.effort in str(value):
            await listener.warn(f"{reason} Aries goes on without `effort`.")
        return reply

    def temperature(self, request: Request) -> float | None:
        return request.temperature if self.settings.temperature is None else self.settings.temperature

    def check_fit(self, request: Request) -> None:
        """Loading a model can show its window to be smaller than the one that `request` was made for."""
        if self.window and max(tokens := request.estimated_tokens, request.window) > self.window:
            raise ProviderError.overflow(f"about {tokens:,} tokens in a window of {self.window:,}", self.window)

    def unfinished(self) -> ProviderError:
        return ProviderError(Failure.PASSING, f"The reply from {self.endpoint.name} stopped before its end.")


def parse_call(call_id: str, name: str, arguments: Any) -> Call:
    """A call from arguments as they came. Broken ones are never repaired: half a call must not run."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            fault = "The arguments were cut off or are not valid JSON, so nothing ran. Write less in one call."
            return Call(id=call_id, name=name, arguments={}, fault=fault)
    if arguments is not None and (not isinstance(arguments, dict) or _deeper_than(MAX_ARGUMENT_DEPTH, arguments)):
        fault = f"The arguments must be one JSON object, nested at most {MAX_ARGUMENT_DEPTH} deep."
        return Call(id=call_id, name=name, arguments={}, fault=fault)
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:  # Python reads NaN and 1e999, but no later request could carry them.
        return Call(id=call_id, name=name, arguments={}, fault="The arguments hold a number that is not finite.")
    return Call(id=call_id, name=name, arguments=arguments or {})


def _deeper_than(depth: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(depth - 1, item) for item in items)
