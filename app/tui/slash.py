"""The table of slash commands, and what a draft stands for."""

import difflib
import re
import textwrap
from collections.abc import Awaitable, Callable
from functools import partial

from ...agents.config.keys import key_label
from ...agents.context.served import server_of
from ...agents.errors import UsageError
from .commands import appearance, changes, experiments, goals, mcp, memory, model, permissions, project, sessions, side
from .context import Action, TuiContext
from .user_commands import NAME


async def show_help(ui: TuiContext, _: str) -> None:
    """List the commands and the main keys"""
    await ui.load_user_commands()
    keys = {action: key_label(key) for action, key in ui.keys.items()}
    lines = [
        "Enter sends, and during a run steers it. Ctrl+J starts a new line. Esc stops.",
        f"{keys['allow']} allows and {keys['deny']} denies. @ attaches a file, and ! runs a command.",
        "",
        *textwrap.wrap("  ".join(name for name, _ in described(ui)), 72, break_on_hyphens=False),
        "",
        f"{keys['help']} says what each key and command does, and {keys['palette']} finds one.",
    ]
    await ui.say("\n".join(lines), "")


COMMANDS: dict[str, Callable[[TuiContext, str], Awaitable[None]]] = {
    "help": show_help,
    "model": model.change_model,
    "clear": sessions.clear,
    "sessions": sessions.sessions,
    "resume": sessions.resume,
    "fork": sessions.fork,
    "compact": sessions.compact,
    "context": sessions.context,
    "cost": sessions.cost,
    "map": project.show_map,
    "init": project.init,
    "remember": memory.remember,
    "forget": memory.forget,
    "dream": memory.dream,
    "brief": goals.brief,
    "goal": goals.goal,
    "mind": experiments.mind,
    "evolve": experiments.evolve,
    "prove": changes.prove,
    "review": side.review,
    "btw": side.btw,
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
    "copy": sessions.copy_last,
    "export": sessions.export,
    "verbose": appearance.verbose,
    "theme": appearance.theme,
    "quit": sessions.leave,
    "exit": sessions.leave,
}
# They only ask the model something, so a command of the user's may take the name.
_REPLACEABLE = ("review", "btw")


def described(ui: TuiContext) -> list[tuple[str, str]]:
    own = {
        name: each.description
        for name, each in ui.user_commands.items()
        if name not in COMMANDS or name in _REPLACEABLE
    }
    return [(f"/{name}", does) for name, does in ({n: c.__doc__ or "" for n, c in COMMANDS.items()} | own).items()]


def action_for(text: str, ui: TuiContext) -> Action:
    """A command's action, or else the sending of `text`. A path such as /etc/hosts is no command."""
    if text.startswith("!") and not text.startswith(("!!", "![")):
        return partial(project.run_command, ui, text[1:].strip())
    if not (found := re.fullmatch(rf"/({NAME})(?:\s+(.*))?", text, re.DOTALL)):
        return partial(ui.runs.send, text)
    name, words = found[1].lower(), found[2] or ""
    if name in COMMANDS and name not in _REPLACEABLE:
        return partial(COMMANDS[name], ui, words)

    async def send_own() -> None:
        await ui.load_user_commands()
        if (own := ui.user_commands.get(name)) and not own.fault:
            message = own.message(words)
            if own.of_project:
                ui.agent.inbox.from_files.add(message)
            await ui.runs.send(message)
            return
        if not own and name in COMMANDS:
            await COMMANDS[name](ui, words)
            return
        if not own and server_of(text, ui.agent.toolbox.servers):
            await mcp.send_prompt(ui, text)
            return
        ui.composer.give_back(text if words else "")
        (nearest,) = difflib.get_close_matches(name, [*COMMANDS, *ui.user_commands], n=1, cutoff=0)
        raise UsageError(own.fault if own else f"There is no /{name}. Did you mean /{nearest}? /help lists them all.")

    return send_own
