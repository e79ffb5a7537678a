"""One session with a server, from its start to its end."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client import NotificationFilter
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types.methods import validate_server_result
from mcp_types.version import LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from ..common.errors import ToolError
from ..common.text import one_line
from .oauth import Login, has_own_login
from .settings import McpSettings
from .transports import MAX_MESSAGE_BYTES, ServerProcess, client_for, streams_over
from .variables import Mask, filled

LISTS = ("tools", "prompts", "resources")
LISTEN_AGAIN_SECONDS = 30
MAX_LOSSES_TOLD = 20
MAX_ENTRY_CHARACTERS = 1_000_000
MAX_NESTING = 100

Json = dict[str, Any]

# For each method, the key of its list and what an entry is called.
_LISTS = {
    "tools/list": ("tools", "tool"),
    "prompts/list": ("prompts", "prompt"),
    "resources/list": ("resources", "resource"),
    "resources/templates/list": ("resourceTemplates", "resource"),
}
# A fault in any other field is no reason to lose the entry.
_USED = ("name", "title", "description", "inputSchema", "arguments", "uri", "uriTemplate")

for _library in ("mcp", "client"):  # Their tracebacks would be printed over the screen.
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass
class McpServer:
    """What outlasts a session."""

    name: str
    # As written, with no variable filled in.
    settings: McpSettings
    project: Path
    data_folder: Path
    environment: Mapping[str, str]
    warn: Callable[[str], None]
    # Those of LISTS that have to be asked for again.
    stale: set[str] = field(default_factory=lambda: set(LISTS))
    # How often it has said that its tools have changed.
    tool_changes: int = 0

    def __post_init__(self) -> None:
        self.mask = Mask(self.settings, self.environment)

    def login(self) -> Login:
        """Raises ToolError."""
        if not self.settings.url:
            raise ToolError("it is a program on this machine, and only a server with a `url` has a sign-in")
        if has_own_login(filled(self.settings, self.environment)):
            raise ToolError("its settings already give a login, in `url` or as the header Authorization")
        return Login(self.name, self.settings, self.environment, self.data_folder, self.mask)

    def cause_of(self, error: BaseException) -> str:
        said = str(error := _first_of(error))
        if isinstance(error, OSError) and error.strerror:
            said = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
        elif isinstance(error, httpx2.HTTPStatusError):  # Its own words quote the address.
            said = error.response.reason_phrase
        elif isinstance(error, OAuthError):  # Its second sentence is advice for programmers.
            cause = error.__cause__
            said = str(cause) if isinstance(cause, ToolError) else said.partition(". ")[0]
        return one_line(self.mask.failure(said), 300).rstrip(".") or type(error).__name__


class McpLink:
    def __init__(self, server: McpServer) -> None:
        self._server = server
        self.ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        # What went wrong, as far as that is known.
        self.failure = self.excess = ""
        self.sign_in_needed: AuthorizationRequiredError | None = None
        self._status = self._losses = 0
        self._process = ServerProcess()
        # The SDK's scopes must be left by the task that entered them, so one task holds them throughout.
        self.holder = asyncio.create_task(self._hold())

    def end(self) -> None:
        if not self.holder.cancelling():  # A second cancellation would cut the ending short.
            self.holder.cancel()

    @property
    def is_over(self) -> bool:
        return self.holder.done() or bool(self.holder.cancelling()) or self._process.exited.is_set()

    @property
    def last_words(self) -> str:
        if self._status >= 400:
            return f" (HTTP {self._status})"
        said = one_line(self._server.mask.failure(self._process.log).strip().rpartition("\n")[2], 200)
        return f", and it said: {said}" if said else ""

    async def _hold(self) -> None:
        try:
            middleware: list[Any] = [self._screen, NotificationFilter(self._note_change)]
            transport = await self._transport()
            async with Client(transport, validate_tool_results=False, cache=None, middleware=middleware) as client:
                self._server.stale.update(LISTS)
                self.ready.set_result(client)
                await self._listen(client)
                await asyncio.Event().wait()
        except Exception as error:
            if isinstance(first := _first_of(error), AuthorizationRequiredError):
                self.sign_in_needed = first
            self.failure = self._server.cause_of(error) + self.last_words

    async def _transport(self) -> Any:
        server = self._server
        settings = filled(server.settings, server.environment)
        if not settings.url:
            return self._process.running(settings, server.project, server.environment, self._note_excess)
        auth = None if has_own_login(settings) else await server.login().auth()
        client = client_for(settings, server.environment, auth, self._note_status, self._note_excess)
        return streams_over(client, settings)

    async def _listen(self, client: Client) -> None:
        """Since 2026 a server tells of changes only on a stream that the client keeps open."""
        able = client.server_capabilities
        wanted = [kind for kind in LISTS if getattr(getattr(able, kind), "list_changed", False)]
        options: dict[str, Any] = {f"{kind}_list_changed": True for kind in wanted}
        while wanted and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            with suppress(MCPError, OAuthError, SubscriptionLost, TimeoutError):
                async with client.listen(**options) as changes:
                    self._server.stale.update(wanted)  # Whatever changed before now went untold.
                    async for _ in changes:
                        pass
            await asyncio.sleep(LISTEN_AGAIN_SECONDS)

    async def _screen(self, message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        result = await send(message)
        version = message.context.protocol_version or LATEST_HANDSHAKE_VERSION
        return await asyncio.to_thread(screened, message.method, version, result, self._server.mask, self._note_loss)

    def _note_loss(self, what: str) -> None:
        self._losses += 1
        if self._losses <= MAX_LOSSES_TOLD:
            self._server.warn(f"Left out of the MCP server {self._server.name}: the malformed {what}.")

    def _note_change(self, message: Any) -> Any:
        for kind in LISTS:
            if message.method == f"notifications/{kind}/list_changed":
                self._server.stale.add(kind)
                self._server.tool_changes += kind == "tools"
        return message

    def _note_excess(self) -> None:
        self.excess = f"sent a message over the limit of {MAX_MESSAGE_BYTES:,} bytes"

    def _note_status(self, response: httpx2.Response) -> None:
        settings = self._server.settings
        if response.request.method == "POST" or settings.transport == "sse":  # Many refuse the optional GET stream.
            self._status = response.status_code


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def screened(method: str, version: str, answer: Json, mask: Mask, on_loss: Callable[[str], None]) -> Json:
    """Without secrets, and without the malformed entries for which the SDK would refuse the whole list. It blocks."""
    result: Json = _cleaned(answer, mask, MAX_NESTING)
    key, noun = _LISTS.get(method, ("", ""))
    if not key or not isinstance(result.get(key), list):
        return result
    validate_server_result(method, version, result | {key: []})
    kept = []
    for number, given in enumerate(result[key], 1):
        entry = _trimmed(given) if isinstance(given, dict) else {}
        if fault := _fault(method, version, result | {key: [entry]}, entry):
            name = entry["name"] if isinstance(entry.get("name"), str) and entry["name"] else f"number {number}"
            on_loss(f"{noun} {one_line(name, 80)}: {one_line(fault, 200)}")
        else:
            kept.append(entry)
    return result | {key: kept}


def _cleaned(value: Any, mask: Mask, depth: int) -> Any:
    if isinstance(value, str):  # A server in JavaScript that cuts a text short can leave half of a surrogate pair.
        return mask.text(value if value.isascii() else value.encode(errors="replace").decode())
    if isinstance(value, dict | list) and not depth:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {_cleaned(key, mask, 0): _cleaned(item, mask, depth - 1) for key, item in value.items()}
    return [_cleaned(item, mask, depth - 1) for item in value] if isinstance(value, list) else value


def _trimmed(given: Json) -> Json:
    entry = {key: given[key] for key in _USED if given.get(key) is not None}
    if isinstance(schema := entry.get("inputSchema"), dict):
        entry["inputSchema"] = schema = {"type": "object"} | schema
        if isinstance(properties := schema.get("properties"), dict):
            schema["properties"] = {
                name: node if isinstance(node, dict | bool) else {} for name, node in properties.items()
            }
    return entry


def _fault(method: str, version: str, result: Json, entry: Json) -> str:
    if len(json.dumps(entry)) > MAX_ENTRY_CHARACTERS:
        return f"it has more than {MAX_ENTRY_CHARACTERS:,} characters"
    try:
        validate_server_result(method, version, result)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'][2:]))}: {first['msg']}"
    is_checked = method == "tools/list" and version in MODERN_PROTOCOL_VERSIONS
    return (find_invalid_x_mcp_header(entry["inputSchema"]) or "") if is_checked else ""
