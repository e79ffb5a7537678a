"""Suggestions from MCP servers. Until the draft names a server, only its name is offered, and it is not started."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...agents.context.served import mention_of, server_of
from ...tools import ToolError
from ...tools.mcp import prompts
from ...tools.mcp.servers import Servers
from ...tools.mcp.settings import prefix_of, qualified_name
from .context import TuiContext

if TYPE_CHECKING:
    from ...tools.mcp.connection import McpConnection

Choices = list[tuple[str, str]]

# So that a server which does not start is not tried at every key.
RETRY_SECONDS = 10
# A server is asked for values once typing pauses.
PAUSE_SECONDS = 0.1


class McpCompleter:
    def __init__(self, ui: TuiContext) -> None:
        self._ui = ui
        self._listings: dict[tuple[str, str], asyncio.Task[Sequence[Any]]] = {}
        self._failed_at: dict[str, float] = {}

    @property
    def _servers(self) -> Servers:
        return self._ui.agent.toolbox.servers

    def names_server(self, draft: str) -> bool:
        return bool(self._ui.started_agent and server_of(draft, self._servers))

    def command_prefixes(self) -> Choices:
        return [(f"/{prefix_of(name)}", f"The prompts of {name}") for name in self._ui.config.settings.mcp]

    def mention_prefixes(self, typed: str) -> Choices:
        fitting = (name for name in self._ui.config.settings.mcp if name.lower().startswith(typed[1:].lower()))
        return [(f"@{name}:", f"The resources of {name}") for name in fitting]

    async def commands(self, draft: str) -> tuple[str, Choices]:
        """The end of the draft that is to be replaced, and by what."""
        server = server_of(draft, self._servers) or ""
        listed = await self._listed(server, "prompts", lambda connection: connection.prompts())
        offered = {f"/{qualified_name(server, each.name)}": each for each in listed}
        command, space, words = draft.partition(" ")
        if space:
            return await self._arguments(server, offered[command], words) if command in offered else ("", [])
        start = len(prefix_of(server)) + 1
        return draft, [
            (f"{name} ", " · ".join(filter(None, [prompts.arguments_hint(each), each.description or each.title])))
            for name, each in offered.items()
            if draft[start:].lower() in name[start:].lower()
        ]

    async def resources(self, typed: str) -> Choices | None:
        """None unless `typed` begins with a server's name."""
        server, colon, part = typed[1:].partition(":")
        if not colon or not self._ui.started_agent or server not in self._servers.settings:
            return None
        choices = []
        for each in await self._listed(server, "resources", lambda connection: connection.resources()):
            if template := getattr(each, "uri_template", ""):  # The user types what its first variable stands for.
                text, remark = f"@{server}:{template.partition('{')[0]}", template
            else:
                text, remark = f"{mention_of(server, each.uri)} ", each.title or each.name
            if part.casefold() in f"{text} {each.name}".casefold() and text != typed and text.isprintable():
                choices.append((text, remark))
        return choices

    async def _arguments(self, server: str, prompt: Any, words: str) -> tuple[str, Choices]:
        typed = re.split(r"\s", words)[-1]
        name, equals, start = typed.partition("=")
        with suppress(ToolError):
            given = prompts.arguments_in(words.removesuffix(typed), prompt)
            left = {each.name: each for each in prompt.arguments or () if each.name not in given}
            if not equals:
                return typed, [
                    (f"{key}=", each.description or "") for key, each in left.items() if key.startswith(name)
                ]
            if name in left:
                await asyncio.sleep(PAUSE_SECONDS)
                values = await (await self._servers.connection(server)).complete(prompt.name, name, start, given)
                usable = (each for each in values if each.isprintable())
                return typed, [(f'{name}="{each}" ' if " " in each else f"{name}={each} ", "") for each in usable]
        return typed, []

    async def _listed(
        self, server: str, kind: str, listing: Callable[["McpConnection"], Awaitable[Sequence[Any]]]
    ) -> Sequence[Any]:
        async def fetch() -> Sequence[Any]:
            try:
                return await listing(await self._servers.connection(server))
            except ToolError as error:
                self._failed_at[server] = time.monotonic()
                self._ui.app.notify(str(error), severity="warning", markup=False)
                return []

        if time.monotonic() - self._failed_at.get(server, -RETRY_SECONDS) < RETRY_SECONDS:
            return []
        if (server, kind) not in self._listings or self._listings[server, kind].done():
            self._listings[server, kind] = asyncio.create_task(fetch())
        return await asyncio.shield(self._listings[server, kind])  # The next key cancels only the waiting.
