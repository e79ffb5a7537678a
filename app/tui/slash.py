"""Slash commands: each is a small function in one table, and its docstring is its help."""

import difflib
import re
from collections.abc import Awaitable, Callable
from functools import partial

from ...agents.errors import UsageError
from . import changes, knowledge, models, permissions, remembering, window
from .controller import Action, Controller

KEYS = (
    ("Enter", "Send; during a run, steer its next step"),
    ("Ctrl+J", "New line (or \\ then Enter)"),
    ("Esc", "Stop the run, leave a replay, go back to the composer"),
    ("Ctrl+Y, Ctrl+N", "Allow once, deny (in Approvals: y, n, a for always)"),
    ("Ctrl+T", "Deny, and send your draft as the reason"),
    ("Ctrl+S", "Skip the check that Aries is running"),
    ("F2 to F7", "Go to a pane; again to go back"),
    ("Ctrl+D", "Quit, on an empty draft"),
)
# They share a line of help, so that all commands fit a small screen.
_SHARING = {
    "undo": ["redo"],
    "allow": ["deny"],
    "quit": ["exit"],
    "map": ["init"],
    "diff": ["stats"],
    "sessions": ["clear"],
    "remember": ["forget", "dream"],
}


async def show_help(controller: Controller, _: str) -> None:
    """Show commands and keys"""
    rows = {
        ", ".join(f"/{each}" for each in (name, *_SHARING.get(name, ()))): command.__doc__
        for name, command in COMMANDS.items()
        if not any(name in others for others in _SHARING.values())
    }
    await controller.say("\n".join(f"{name:<17} {does}" for name, does in (*KEYS, ("", ""), *rows.items())), "")


async def clear(controller: Controller, _: str) -> None:
    """Start a new session; this one stays in History"""
    await controller.clear()


async def sessions(controller: Controller, _: str) -> None:
    """Go to past runs; start a new session"""
    await controller.list_sessions()
    controller.app.deck.go_to(controller.app.deck.history.TITLE)


async def resume(controller: Controller, session: str) -> None:
    """Go on with the last other session, or with /resume ID"""
    recent = await controller.agent.store.recent(controller.config.project, 2)
    others = (each.id for each in recent if each.id != controller.agent.session.id)
    await controller.resume(session or next(others, "last"))


async def leave(controller: Controller, _: str) -> None:
    """Leave Aries"""
    controller.app.exit()


COMMANDS: dict[str, Callable[[Controller, str], Awaitable[None]]] = {
    "help": show_help,
    "model": models.change_model,
    "clear": clear,
    "sessions": sessions,
    "resume": resume,
    "compact": window.compact,
    "context": window.context,
    "map": knowledge.show_map,
    "init": knowledge.init,
    "remember": remembering.remember,
    "forget": remembering.forget,
    "dream": remembering.dream,
    "diff": changes.diff,
    "undo": changes.undo,
    "redo": changes.redo,
    "rewind": changes.rewind,
    "stats": changes.stats,
    "mode": permissions.mode,
    "allow": permissions.allow,
    "deny": permissions.deny,
    "trust": permissions.trust,
    "quit": leave,
    "exit": leave,
}


def action_for(text: str, controller: Controller) -> Action:
    """A command's action, or else the sending of `text`. A path such as /etc/hosts is no command."""
    if not (found := re.fullmatch(r"/([A-Za-z-]+)(?:\s+(.*))?", text, re.DOTALL)):
        return partial(controller.send, text)
    name = found[1].lower()
    if name in COMMANDS:
        return partial(COMMANDS[name], controller, found[2] or "")

    async def refuse() -> None:
        controller.app.composer.give_back(text if found[2] else "")
        (nearest,) = difflib.get_close_matches(name, COMMANDS, n=1, cutoff=0)
        raise UsageError(f"There is no /{name}. Did you mean /{nearest}? /help lists them all.")

    return refuse
