"""What the user takes from an MCP server: a resource by `@SERVER:URI`, or a prompt by its command."""

import asyncio
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ...tools import ToolError
from ...tools.common.text import fenced, one_line
from ...tools.mcp import prompts
from ...tools.mcp.servers import Servers
from ...tools.mcp.settings import prefix_of, qualified_name
from .. import events as ev
from ..errors import UsageError
from .attachments import MAX_ATTACHMENTS, Served, mentions, served_events

# For a prompt's words, and again for what it brings beside them.
MAX_PROMPT_CHARACTERS = 100_000

_PUNCTUATED = re.compile(r"""(?:['\u2019]s|[.,;:!?)\]}"'])$""")


def mention_of(server: str, uri: str) -> str:
    """As it has to be typed to be read back whole."""
    name = f"{server}:{uri}"
    return f'@"{name}"' if _PUNCTUATED.search(name) or " " in name else f"@{name}"


async def resources_named(texts: Sequence[str], servers: Servers) -> list[Served]:
    found = (readings for text in texts for readings in mentions(text))
    names = (next((each for each in readings if not _PUNCTUATED.search(each)), readings[-1]) for readings in found)
    split = (name.partition(":") for name in dict.fromkeys(names))
    wanted = [(server, uri) for server, _, uri in split if uri and server in servers.settings]
    read = await asyncio.gather(*(_resource(servers, *each) for each in wanted[:MAX_ATTACHMENTS]))
    too_many = f"more resources. The limit is {MAX_ATTACHMENTS} a message."
    return [*read, *([Served("", fault=too_many)] if wanted[MAX_ATTACHMENTS:] else [])]


def server_of(command: str, servers: Servers) -> str | None:
    """The server whose prompt `command` would be."""
    return next((name for name in servers.settings if command.lower().startswith(f"/{prefix_of(name)}".lower())), None)


async def prompt_named(command: str, servers: Servers, *, sees: bool) -> list[ev.Event]:
    """The messages that go before the command. Raises UsageError.

    A prompt may quote anybody, so it is never logged as the user's words, which attach files and vouch for addresses.
    """
    found, server = prompts.COMMAND.fullmatch(command.strip()), server_of(command, servers)
    if not found or not server:
        raise UsageError("The command for a server's prompt is /mcp__SERVER__PROMPT, and then its arguments.")
    connection = await servers.connection(server)
    try:
        offered = {qualified_name(server, each.name).lower(): each for each in await connection.prompts()}
    except ToolError as error:
        raise UsageError(str(error)) from None
    if not (prompt := offered.get(found[1].lower())):
        known = one_line(", ".join(f"/{name}" for name in offered), 500) or "none"
        raise UsageError(f"There is no /{found[1][:80]}. The prompts of {connection.label} are: {known}.")
    try:
        prompts.check_complete(arguments := prompts.arguments_in(found[2] or "", prompt), prompt)
    except ToolError as error:
        raise UsageError(f"{error} Use it as {prompts.usage_of(server, prompt)}") from None
    title = f"the prompt {one_line(prompt.name, 80)}"
    try:
        messages = (await connection.get_prompt(prompt.name, arguments)).messages
    except ToolError as error:
        raise UsageError(f"Cannot get {title}: {one_line(str(error), 500)}") from None
    from ...tools.mcp.content import Content

    others = [each.content for each in messages if each.content.type != "text"]
    content = await asyncio.to_thread(Content.of, others, connection.server.mask)
    if not (words := _words(messages)) and not others:
        raise UsageError(f"The MCP server {server} gave nothing for {title}.")
    if len(words) > MAX_PROMPT_CHARACTERS:
        raise UsageError(f"The text of {title} is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    events: list[ev.Event] = [
        ev.RuntimeMessage(
            text=f"The user's command {found[1]} stands for this request:\n{fenced(words)}" if words else "",
            purpose="shell",
            summary=f"From {connection.label}: {one_line(words or title, 300)}",
            leads=True,
            source=connection.label,
        )
    ]
    if others:
        served = Served(f"the content of {title}", connection.label, content.text, tuple(content.images))
        events += served_events(served, MAX_PROMPT_CHARACTERS, sees=sees, purpose="shell")
    return events


def _words(messages: Sequence[Any]) -> str:
    """An exchange becomes one message, which says who spoke."""
    spoken = [each for each in messages if each.content.type == "text"]
    turns = [
        (role, "\n\n".join(each.content.text for each in turn)) for role, turn in groupby(spoken, lambda m: m.role)
    ]
    return "\n\n".join(f"{role.title()}: {text}" if len(turns) > 1 else text for role, text in turns).strip()


async def _resource(servers: Servers, server: str, uri: str) -> Served:
    name, connection = one_line(f"{server}:{uri}", 300), await servers.connection(server)
    try:
        result = await connection.read(uri)
    except ToolError as error:
        return Served(name, fault=f"{name}: {error}")
    from ...tools.mcp.content import Content

    content = await asyncio.to_thread(Content.of, result.contents, connection.server.mask)
    return Served(name, connection.label, content.text, tuple(content.images))
