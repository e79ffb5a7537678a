"""Slash commands: each is a small function in one table, and its docstring is its help."""

import difflib
import re
import textwrap
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from ...agents.config.keys import key_label
from ...agents.context.served import server_of
from ...agents.errors import UsageError
from . import (
    briefing,
    changes,
    copying,
    custom,
    drafting,
    evolve,
    goals,
    knowledge,
    looks,
    mcp,
    mind,
    models,
    permissions,
    prove,
    remembering,
    spending,
    window,
)

if TYPE_CHECKING:
    from .controller import Action, Controller


async def show_help(controller: "Controller", _: str) -> None:
    """List the commands and the main keys"""
    await controller.load_commands()
    keys = {action: key_label(key) for action, key in controller.app.keys.items()}
    lines = [
        "Enter sends, and during a run steers it. Ctrl+J starts a new line. Esc stops.",
        f"{keys['allow']} allows and {keys['deny']} denies. @ attaches a file, and ! runs a command.",
        "",
        *textwrap.wrap("  ".join(name for name, _ in described(controller)), 72, break_on_hyphens=False),
        "",
        f"{keys['help']} says what each key and command does, and {keys['palette']} finds one.",
    ]
    await controller.say("\n".join(lines), "")


async def clear(controller: "Controller", _: str) -> None:
    """Start a new session; this one stays in History"""
    await controller.clear()


async def sessions(controller: "Controller", words: str) -> None:
    """Go to past runs, or search them: /sessions [WORDS]"""
    await controller.archive.search(words)
    controller.app.deck.go_to("History")


async def resume(controller: "Controller", session: str) -> None:
    """Go on with the last other session, or with /resume ID"""
    recent = await controller.agent.store.recent(controller.config.project, 2)
    others = (each.id for each in recent if each.id != controller.agent.session.id)
    await controller.resume(session or next(others, "last"))


async def fork(controller: "Controller", _: str) -> None:
    """Go on in a copy of this session"""
    await controller.fork(controller.shown_session)


async def leave(controller: "Controller", _: str) -> None:
    """Leave Aries"""
    controller.app.exit()


COMMANDS: dict[str, Callable[["Controller", str], Awaitable[None]]] = {
    "help": show_help,
    "model": models.change_model,
    "clear": clear,
    "sessions": sessions,
    "resume": resume,
    "fork": fork,
    "compact": window.compact,
    "context": window.context,
    "cost": spending.cost,
    "map": knowledge.show_map,
    "init": knowledge.init,
    "remember": remembering.remember,
    "forget": remembering.forget,
    "dream": remembering.dream,
    "brief": briefing.brief,
    "goal": goals.goal,
    "mind": mind.mind,
    "evolve": evolve.evolve,
    "prove": prove.prove,
    "diff": changes.diff,
    "undo": changes.undo,
    "redo": changes.redo,
    "rewind": changes.rewind,
    "stats": changes.stats,
    "mode": permissions.mode,
    "allow": permissions.allow,
    "deny": permissions.deny,
    "trust": permissions.trust,
    "mcp": mcp.mcp,
    "copy": copying.copy_last,
    "export": copying.export,
    "verbose": looks.verbose,
    "theme": looks.theme,
    "quit": leave,
    "exit": leave,
}


def described(controller: "Controller") -> list[tuple[str, str]]:
    own = {name: each.description for name, each in controller.commands.items() if name not in COMMANDS}
    return [(f"/{name}", does) for name, does in ({n: c.__doc__ or "" for n, c in COMMANDS.items()} | own).items()]


def action_for(text: str, controller: "Controller") -> "Action":
    """A command's action, or else the sending of `text`. A path such as /etc/hosts is no command."""
    if text.startswith("!") and not text.startswith(("!!", "![")):
        return partial(drafting.run_command, controller, text[1:].strip())
    if not (found := re.fullmatch(rf"/({custom.NAME})(?:\s+(.*))?", text, re.DOTALL)):
        return partial(controller.send, text)
    name, words = found[1].lower(), found[2] or ""
    if name in COMMANDS:
        return partial(COMMANDS[name], controller, words)

    async def send_own() -> None:
        await controller.load_commands()
        if (own := controller.commands.get(name)) and not own.fault:
            await controller.send(own.message(words))
            return
        if not own and server_of(text, controller.agent.toolbox.servers):
            await mcp.send_prompt(controller, text)
            return
        controller.app.composer.give_back(text if words else "")
        (nearest,) = difflib.get_close_matches(name, [*COMMANDS, *controller.commands], n=1, cutoff=0)
        raise UsageError(own.fault if own else f"There is no /{name}. Did you mean /{nearest}? /help lists them all.")

    return send_own
