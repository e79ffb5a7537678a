"""Asking another agent over A2A. All that comes back is untrusted text, and its "done" is only a claim."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Literal

import httpx
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers.proto_helpers import get_data_parts
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
)
from a2a.utils.errors import A2AError, TaskNotCancelableError, TaskNotFoundError

from ...tools.common.http import new_client
from ...tools.common.text import one_line
from ...tools.common.transport import NetworkSetupError, Transport
from ..config.settings import PeerSettings
from ..errors import AriesError, UsageError
from ..providers.catalog import is_nearby

DIFF_TYPE = "text/x-diff"
MAX_REPLY_BYTES = 5_000_000
MAX_TASK_ID_CHARACTERS = 200
EXCHANGE_SECONDS = 60

State = Literal["working", "waiting", "done", "failed"]

_STATES: dict[int, State] = {
    TaskState.TASK_STATE_SUBMITTED: "working",
    TaskState.TASK_STATE_WORKING: "working",
    TaskState.TASK_STATE_INPUT_REQUIRED: "waiting",
    TaskState.TASK_STATE_AUTH_REQUIRED: "waiting",
    TaskState.TASK_STATE_COMPLETED: "done",
}
_BINDINGS = ["JSONRPC", "HTTP+JSON"]
# What a proxy answers for a server that is away.
_AWAY = (502, 503, 504)


class PeerUnreachableError(AriesError):
    """The peer was given no task, so the same call can be made again later."""


@dataclass(frozen=True)
class PeerReport:
    # Empty if the peer answered at once, with a plain message.
    task: str
    state: State
    text: str
    patch: str


class Peer:
    def __init__(self, name: str, settings: PeerSettings, environment: Mapping[str, str]) -> None:
        self.name, self._settings, self._environment = name, settings, environment
        self._card: AgentCard | None = None

    async def send(self, text: str, message_id: str) -> PeerReport:
        """Hand over a task without waiting for it. An Aries takes each `message_id` only once."""
        text = text.encode(errors="replace").decode()
        message = Message(message_id=message_id, role=Role.ROLE_USER, parts=[Part(text=text)])
        async with self._client(repeatable=False) as client:
            (reply,) = [reply async for reply in client.send_message(SendMessageRequest(message=message))]
            if reply.HasField("task"):
                return _report(reply.task)
            return PeerReport("", "done", *_contents(reply.message.parts))

    async def look(self, task: str) -> PeerReport:
        async with self._client(repeatable=True) as client:
            return _report(await client.get_task(GetTaskRequest(id=task, history_length=1)))

    async def cancel(self, task: str) -> None:
        """A task that is over, or forgotten, needs no cancelling."""
        async with self._client(repeatable=True) as client:
            with suppress(TaskNotCancelableError, TaskNotFoundError):
                await client.cancel_task(CancelTaskRequest(id=task))

    @asynccontextmanager
    async def _client(self, *, repeatable: bool) -> AsyncIterator[Client]:
        address, headers = self._address(), self._headers()
        line = _Line(self.name, address, self._environment, repeatable=repeatable)
        try:
            async with (
                asyncio.timeout(EXCHANGE_SECONDS),
                new_client(self._environment, None, transport=line, headers=headers) as http,
            ):
                self._card = self._card or _pinned(await A2ACardResolver(http, str(address)).get_agent_card(), address)
                config = ClientConfig(
                    streaming=False, polling=True, httpx_client=http, supported_protocol_bindings=_BINDINGS
                )
                yield ClientFactory(config).create(self._card)
        except AriesError:
            raise
        except TimeoutError:
            raise line.lost(f"no answer within {EXCHANGE_SECONDS} s") from None
        except A2AError as error:
            raise AriesError(f"The peer {self.name} failed ({one_line(str(error), 300)}). Check it there.") from None
        except Exception as error:  # The SDK lets a malformed reply through as whatever its parser raised.
            raise AriesError(
                f"The peer {self.name} does not speak A2A as expected ({one_line(repr(error), 200)}). Check its `url`."
            ) from None

    def _address(self) -> httpx.URL:
        try:
            address = httpx.URL(self._settings.url)
        except httpx.InvalidURL as error:
            raise UsageError(f"The `url` of the peer {self.name} is not usable ({error}). Correct it.") from None
        if address.scheme != "https" and not is_nearby(str(address)):
            raise UsageError(f"The peer {self.name} is on a public host, so its `url` must begin with https://.")
        return address

    def _headers(self) -> dict[str, str]:
        # Uncompressed, so that the limit on what is read is one on what is held, too.
        headers = {"Accept-Encoding": "identity"}
        if not (variable := self._settings.token_env):
            return headers
        if not (token := self._environment.get(variable, "").strip()):
            raise UsageError(f"The peer {self.name} needs a token. Set it with `export {variable}=...`.")
        if not token.isascii() or not token.isprintable():
            raise UsageError(f"{variable} has characters that no token has. Copy the token again.")
        return headers | {"Authorization": f"Bearer {token}"}


class _Line(Transport):
    """Reaches one origin only, reads only so much, and knows whether a task may have got through."""

    def __init__(self, peer: str, address: httpx.URL, environment: Mapping[str, str], *, repeatable: bool) -> None:
        super().__init__(environment, direct=is_nearby(str(address)))
        self._peer, self._address, self._repeatable, self._sent = peer, address, repeatable, False

    def lost(self, cause: str) -> AriesError:
        if self._sent and not self._repeatable:
            return AriesError(f"The peer {self._peer} may or may not have taken the task ({cause}). Check it there.")
        return PeerUnreachableError(f"Cannot reach the peer {self._peer} ({cause}). Start it, or check its `url`.")

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if _origin(request.url) != _origin(self._address):
            raise AriesError(f"The peer {self._peer} points to another address. List that as its `url` to use it.")
        self._sent = request.method != "GET"
        try:
            response = await super().handle_async_request(request)
            try:
                self._check(response)
                return httpx.Response(
                    response.status_code, headers=response.headers, content=await self._read(response)
                )
            finally:
                await response.aclose()
        except NetworkSetupError as error:
            raise AriesError(f"Cannot reach the peer {self._peer}. {error}") from None
        except httpx.TransportError as error:
            never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            self._sent = self._sent and not never_connected
            raise self.lost(one_line(str(error), 200) or type(error).__name__) from None

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (401, 403):
            raise AriesError(f"The peer {self._peer} refused the token (HTTP {status}). Check its `token_env`.")
        if 300 <= status < 400:
            raise AriesError(f"The peer {self._peer} redirects, which is never followed. Give its final `url`.")
        if status == 404 and not self._sent and response.headers.get("content-type") != "application/a2a+json":
            raise AriesError(
                f"The peer {self._peer} has nothing at that address. Check its `url`; an Aries needs `--federate`."
            )
        if status == 429 or status in _AWAY:
            self._sent = self._sent and status != 429
            raise self.lost(f"HTTP {status}")
        if response.headers.get("content-encoding", "identity") != "identity":
            raise AriesError(f"The peer {self._peer} compressed its reply unasked. Switch that off there.")

    async def _read(self, response: httpx.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise AriesError(
                    f"The reply of the peer {self._peer} is over the limit of {MAX_REPLY_BYTES:,} bytes. Ask for less."
                )
        return bytes(body)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _pinned(card: AgentCard, address: httpx.URL) -> AgentCard:
    """Only a card's paths are heeded. Its host may be a trap, and behind a tunnel or a proxy it is simply wrong."""
    prefix = address.path.rstrip("/")
    for interface in card.supported_interfaces:
        if interface.protocol_binding in _BINDINGS and _origin(named := httpx.URL(interface.url)) != _origin(address):
            path = f"/{named.path.lstrip('/')}"
            interface.url = str(address.copy_with(path=path if path.startswith(f"{prefix}/") else prefix + path))
    return card


def _report(task: Task) -> PeerReport:
    if not 0 < len(task.id) <= MAX_TASK_ID_CHARACTERS or not task.id.isprintable():
        raise ValueError("its task has no usable id")
    text, patch = _contents(part for artifact in task.artifacts for part in artifact.parts)
    remark, _ = _contents(task.status.message.parts)
    said = (_contents(message.parts)[0] for message in reversed(task.history) if message.role == Role.ROLE_AGENT)
    state = _STATES.get(task.status.state, "failed")
    text = (text or remark) if state == "done" else "\n\n".join(filter(None, (remark, text)))
    return PeerReport(task.id, state, text or next(said, ""), patch)


def _contents(parts: Iterable[Part]) -> tuple[str, str]:
    """The words and the patch. A part that is only a link is never fetched."""
    words, patch = [], ""
    for part in parts:
        if part.media_type.partition(";")[0].strip().lower() in (DIFF_TYPE, "text/x-patch"):
            patch += part.text or part.raw.decode(errors="surrogateescape")
        elif part.HasField("data"):
            words.append(json.dumps(get_data_parts([part])[0], ensure_ascii=False))
        elif part.text or part.url:
            words.append(part.text or part.url)
    return "\n".join(words), patch
