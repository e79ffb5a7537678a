"""What can be asked of one server, and its tools as Aries's own."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from jsonschema import Draft202012Validator, validators  # type: ignore[import-untyped]
from mcp import Client, ConnectionClosedError, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import SessionNotFoundError

from ..accounts.account_store import Account
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Service, ToolContext, ToolResult
from ..definition import BoundCall, Tool
from ..schema import portable_schema
from .content import Content
from .link import McpLink, McpServer
from .oauth import Visit
from .settings import qualified_name

MAX_ENTRIES = 1000
MAX_PAGES = 1000
MAX_DESCRIPTION_CHARACTERS = 1000
MAX_FAULTS = 8

T = TypeVar("T")

_CHANGED = "[This server's tools have changed. find_tools finds the new ones.]"


class ServerRefusedError(ToolError):
    """The server's own answer, in its own words."""


class SignInNeededError(ToolError):
    pass


class McpConnection:
    """One server. It is started again after it has died, but no call is ever repeated."""

    def __init__(self, server: McpServer) -> None:
        self.server, self.name, self.label = server, server.name, f"the MCP server {server.name}"
        self._link: McpLink | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._lists: dict[str, list[Any]] = {}
        self._listing = asyncio.Lock()
        self._in_flight = 0

    async def tools(self) -> list[types.Tool]:
        return await self._listed("tools", lambda client: _entries(client.list_tools, "tools"))

    async def prompts(self) -> list[types.Prompt]:
        async def listing(client: Client) -> list[Any]:
            return await _entries(client.list_prompts, "prompts") if client.server_capabilities.prompts else []

        return await self._listed("prompts", listing)

    async def resources(self) -> list[types.Resource | types.ResourceTemplate]:
        async def listing(client: Client) -> list[Any]:
            if not client.server_capabilities.resources:
                return []
            fixed = await _entries(client.list_resources, "resources")
            return fixed + await _entries(client.list_resource_templates, "resource_templates")

        return await self._listed("resources", listing)

    async def call(self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]) -> types.CallToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(one_line(self.server.mask.text(message or count)))

        return await self._use(
            lambda client: client.call_tool(tool, arguments, progress_callback=report),
            self.server.settings.timeout,
            " Whether the call took effect is unknown.",
        )

    async def get_prompt(self, name: str, arguments: dict[str, str]) -> types.GetPromptResult:
        return await self._use(lambda client: client.get_prompt(name, arguments), self.server.settings.timeout)

    async def read(self, uri: str) -> types.ReadResourceResult:
        return await self._use(lambda client: client.read_resource(uri), self.server.settings.timeout)

    async def complete(self, prompt: str, argument: str, typed: str, given: dict[str, str]) -> list[str]:
        """The server's suggestions for an argument of a prompt."""

        async def asking(client: Client) -> list[str]:
            if not client.server_capabilities.completions:
                return []
            reference = types.PromptReference(type="ref/prompt", name=prompt)
            return (await client.complete(reference, {"name": argument, "value": typed}, given)).completion.values

        return await self._use(asking, self.server.settings.timeout)

    async def sign_in(self, redirect: str, visit: Visit) -> Account:
        """Raises ToolError."""
        try:
            await (login := self.server.login()).sign_in(redirect, visit)
        except (ToolError, OAuthError, OSError) as error:
            raise ToolError(f"Cannot sign in to {self.label}: {self.server.cause_of(error)}.") from None
        self._drop()
        return login.store.account

    async def sign_out(self) -> bool:
        """Returns whether the server revoked the tokens too. Raises ToolError."""
        self._drop()
        try:
            if not await (login := self.server.login()).store.secret():
                raise ToolError("you are not signed in")
            return await login.sign_out()
        except (ToolError, OAuthError, OSError) as error:
            raise ToolError(f"Cannot sign out of {self.label}: {self.server.cause_of(error)}.") from None

    async def close(self) -> None:
        self._drop()
        await asyncio.gather(*self._ending, return_exceptions=True)

    async def _listed(self, kind: str, listing: Callable[[Client], Awaitable[list[Any]]]) -> list[Any]:
        """As it was last time, unless the server has said that it has changed."""
        stale = self.server.stale

        async def afresh(client: Client) -> list[Any]:
            stale.discard(kind)  # First, since it may change again while it is being listed.
            try:
                return await listing(client)
            except BaseException:
                stale.add(kind)
                raise

        async with self._listing:
            if kind in stale:
                try:
                    self._lists[kind] = await self._use(afresh, self.server.settings.start_timeout)
                except ServerRefusedError as error:
                    why = one_line(str(error))
                    raise ToolError(f"The MCP server {self.name} would not list its {kind}: {why}") from None
            return self._lists[kind]

    async def _use(self, work: Callable[[Client], Awaitable[T]], seconds: float, consequence: str = "") -> T:
        link = await self._connected()
        self._in_flight += 1
        is_lost = True
        try:
            async with asyncio.timeout(seconds):
                return await work(link.ready.result())
        except TimeoutError:
            # It may only be busy with another request, which must not be cut off.
            trouble, is_lost = f"did not answer within {seconds:g} s", self._in_flight == 1
        except ConnectionClosedError:
            trouble = f"stopped{link.last_words}"
        except SessionNotFoundError:
            trouble, consequence = "has ended the session", " Nothing was done."
        except AuthorizationRequiredError as error:
            if self._in_flight == 1:  # A server may bind its session to the client, which a new sign-in replaces.
                link.end()
            raise await self._asking_to_sign_in(error) from None
        except OAuthError as error:
            raise ToolError(f"Cannot renew the sign-in to {self.label}: {self.server.cause_of(error)}.") from None
        except MCPError as error:
            if not link.excess:
                raise ServerRefusedError(self.server.mask.text(str(error))) from None
            trouble = ""
        except Exception as error:
            trouble = f"broke the protocol ({self.server.cause_of(error)})"
        finally:
            self._in_flight -= 1
        if is_lost:
            link.end()
            consequence += " The next call connects afresh." if consequence else ""
        raise ToolError(f"The MCP server {self.name} {link.excess or trouble}.{consequence}")

    async def _connected(self) -> McpLink:
        if not self._link or self._link.is_over:
            self._drop()
            self._link = McpLink(self.server)
        link, seconds = self._link, self.server.settings.start_timeout
        either: list[asyncio.Future[Any]] = [link.ready, link.holder]
        await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if link.ready.done():
            return link
        link.end()
        if link.sign_in_needed:
            raise await self._asking_to_sign_in(link.sign_in_needed)
        why = f"it {link.excess}" if link.excess else link.failure or f"it gave no answer within {seconds:g} s"
        raise ToolError(f"The MCP server {self.name} did not start: {why}. Check its settings.")

    async def _asking_to_sign_in(self, error: AuthorizationRequiredError) -> SignInNeededError:
        if error.challenge and error.challenge.insufficient_scope:
            await self.server.login().store.note_scopes(error.challenge.scopes)
        ways = f"Run `aries auth mcp {self.name}`, or `/mcp login {self.name}` in the app"
        ways += ", unless a key in its `headers` is wrong." if self.server.settings.headers else "."
        self.server.warn(words := f"The MCP server {self.name} needs a sign-in. {ways}")
        return SignInNeededError(words)

    def _drop(self) -> None:
        if self._link:
            self._link.end()
            self._ending.add(self._link.holder)
            self._link.holder.add_done_callback(self._ending.discard)
        self._link = None


async def _entries(page_at: Callable[..., Awaitable[Any]], key: str) -> list[Any]:
    entries: list[Any] = []
    cursors: list[str | None] = [None]
    while len(entries) < MAX_ENTRIES and len(cursors) <= MAX_PAGES:
        try:
            page = await page_at(cursor=cursors[-1])
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            break
        entries += getattr(page, key)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return entries[:MAX_ENTRIES]


def _allowing_null(keyword: str) -> Callable[..., Iterable[Any]]:
    check = Draft202012Validator.VALIDATORS[keyword]
    return lambda validator, rule, value, schema: () if value is None else check(validator, rule, value, schema)


# A portable schema no longer says where null is allowed, so that is left to the server.
_Validator = validators.extend(Draft202012Validator, {each: _allowing_null(each) for each in ("type", "enum")})


@dataclass(frozen=True)
class ForeignTool(Tool):
    """A server's tool. What the server says of its effects is not believed."""

    schema: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return portable_schema(self.schema)

    def bind(self, arguments: Mapping[str, Any]) -> BoundCall:
        required = self.parameters.get("required", ())
        given = {name: value for name, value in arguments.items() if value is not None or name in required}
        errors = islice(self._validator.iter_errors(given), MAX_FAULTS)
        if faults := [f"{'.'.join(map(str, error.path))}: {error.message}".removeprefix(": ") for error in errors]:
            raise ToolError(f"Invalid arguments. {one_line('; '.join(faults), 500)}. Call it as {self.usage}.")
        return BoundCall(self, given)

    @cached_property
    def _validator(self) -> Any:
        """Of the schema that the model is shown, which has no reference left to follow."""
        return _Validator(portable_schema(self.schema, with_bounds=True))


def tools_of(connection: McpConnection, listed: Sequence[types.Tool]) -> list[Tool]:
    return [_tool(connection, each) for each in listed]


def _tool(connection: McpConnection, listed: types.Tool) -> Tool:
    async def call(context: ToolContext, /, **arguments: Any) -> ToolResult:
        server, changes = connection.server, connection.server.tool_changes
        try:
            result = await connection.call(listed.name, arguments, context.progress)
        except ServerRefusedError as error:
            return ToolResult(str(error), ok=False, source=connection.label)
        content = await asyncio.to_thread(Content.of, result.content, server.mask, result.structured_content)
        return ToolResult(
            content.text,
            ok=not result.is_error,
            data=result.structured_content,
            source=connection.label,
            note=_CHANGED if server.tool_changes > changes else "",
            images=tuple(content.images),
        )

    name = call.__name__ = qualified_name(connection.name, listed.name)
    call.__doc__ = one_line(listed.description or listed.title or listed.name, MAX_DESCRIPTION_CHARACTERS)
    intents = [Service(name, f"calls {connection.label}", connection.label)]
    return ForeignTool(call, "mcp", lambda: intents, source=connection.label, schema=listed.input_schema)
