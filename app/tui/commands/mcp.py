"""MCP servers in the app: /mcp, signing in, and their prompts as commands."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....agents.errors import UsageError
from ....tools import ToolError
from ....tools.accounts.oauth import is_answer
from ....tools.common.text import counted
from ....tools.mcp.prompts import usage_of
from ....tools.mcp.servers import Servers
from ....widgets.dialogs import Question
from ....widgets.styles import WARN
from ...prompting import take_prompt
from ..context import TuiContext

if TYPE_CHECKING:
    from ...oauth_callback import OAuthCallback

MAX_PROMPTS_SHOWN = 20


async def mcp(ui: TuiContext, words: str) -> None:
    """Show the MCP servers, or sign in: /mcp [login | logout NAME]"""
    ui.require_own_idle()
    match words.split():
        case []:
            activity, work = "starting the MCP servers", partial(_show, ui)
        case [verb, name] if verb.lower() in ("login", "logout"):
            activity = "signing in" if verb.lower() == "login" else "signing out"
            work = partial(_sign_in if verb.lower() == "login" else _sign_out, ui, name)
        case _:
            raise UsageError("Use /mcp, /mcp login NAME or /mcp logout NAME.")

    async def explained() -> None:
        try:
            await work()
        except ToolError as error:
            raise UsageError(str(error)) from None

    ui.runs.background_task(activity, explained)


async def send_prompt(ui: TuiContext, command: str) -> None:
    async def fetch() -> None:
        try:
            await take_prompt(ui.agent, command)
        except asyncio.CancelledError:
            ui.composer.give_back(command)
            raise
        ui.agent.steer(command)  # As if typed meanwhile, so it is sent as soon as the task is over.

    ui.require_own_idle()
    ui.runs.background_task("fetching the prompt", fetch)


async def _show(ui: TuiContext) -> None:
    toolbox = ui.agent.toolbox
    if not toolbox.servers.settings:
        raise UsageError("No MCP server is set up. Name one in config.toml, or in a trusted .mcp.json.")
    toolbox.servers.try_again()
    said = await asyncio.gather(*(_summary(toolbox.servers, name) for name in toolbox.servers.settings))
    await ui.say("\n".join(said), "")
    for warning in toolbox.take_warnings():
        if warning not in said:
            await ui.say(warning, WARN)


async def _summary(servers: Servers, name: str) -> str:
    connection = await servers.connection(name)
    try:
        tools, prompts, resources = await connection.tools(), await connection.prompts(), await connection.resources()
    except ToolError as error:
        return str(error)
    counts = f"{counted(len(tools), 'tool')}, {counted(len(prompts), 'prompt')}, {counted(len(resources), 'resource')}"
    return "\n".join([f"{name}: {counts}", *(f"  {usage_of(name, each)}" for each in prompts[:MAX_PROMPTS_SHOWN])])


async def _sign_in(ui: TuiContext, name: str) -> None:
    servers = ui.agent.toolbox.servers
    connection = await servers.connection(name)
    callback = await asyncio.to_thread(_new_callback, servers.settings[name].callback_port)
    async with callback:
        await connection.sign_in(callback.url, partial(_visit, ui, name, callback))
    servers.try_again()
    await ui.say(f"Signed in to {await _summary(servers, name)}")


async def _sign_out(ui: TuiContext, name: str) -> None:
    is_revoked = await (await ui.agent.toolbox.servers.connection(name)).sign_out()
    rest = "" if is_revoked else " Its token stays valid until you revoke it with the provider."
    await ui.say(f"Signed out of {name}.{rest}")


def _new_callback(port: int) -> "OAuthCallback":
    from ...oauth_callback import OAuthCallback

    return OAuthCallback(port)


async def _visit(ui: TuiContext, name: str, callback: "OAuthCallback", url: str) -> str:
    """A dialog takes the pasted address, which in the composer would be kept among the user's messages."""
    from ...oauth_callback import NOT_THE_ANSWER, PASTE

    def answered(address: str | None) -> None:
        if address:
            callback.paste(address)
        elif not is_over:
            ui.runs.interrupt()

    is_over = False
    dialog = Question(
        f"Sign in to {name}",
        "http://127.0.0.1:…",
        note=f"Open this address, which is also on the clipboard, and allow the access:\n\n{url}\n\n{PASTE}",
        check=lambda address: "" if is_answer(address, url) else NOT_THE_ANSWER,
    )
    ui.app.copy_to_clipboard(url)
    await ui.app.push_screen(dialog, answered)
    try:
        return await callback.wait(url)
    finally:
        is_over = True
        if dialog.is_active:
            dialog.dismiss()
