"""The table of slash commands, and what a draft stands for."""

import difflib
import inspect
import re
import textwrap
from collections.abc import Awaitable, Callable
from functools import partial

from ...agents.context.served import server_of
from ...agents.errors import AriesError, UsageError
from ...widgets.pane import key_for
from .commands import appearance, changes, experiments, goals, mcp, memory, model, permissions, project, sessions, side
from .context import Action, TuiContext
from .user_commands import NAME


async def show_help(ui: TuiContext, _: str) -> None:
    """List the commands and the main keys"""
    await ui.load_user_commands()
    keys = {action: key_for(ui.layout, action) for action in ui.keys}
    keys["deny"] = keys["deny"] or f"{keys['approvals']} and then n"
    lines = [
        "Enter sends, or steers a run. Ctrl+J starts a new line. Esc stops.",
        f"{keys['allow']} allows and {keys['deny']} denies. @ attaches a file, and ! runs a command.",
        "",
        *textwrap.wrap("  ".join(name for name, _ in described(ui)), 70, break_on_hyphens=False),
        "",
        f"{keys['help']} says what each key and command does, and {keys['palette']} finds one.",
    ]
    await ui.say("\n".join(lines), "")


# One whose second parameter is `_` takes no words.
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
        return partial(_carry_out, ui, text, partial(project.run_command, ui, text[1:].strip()))
    if found := re.fullmatch(rf"/({NAME})(?:\s+(.*))?", text, re.DOTALL):
        return partial(_carry_out, ui, text, partial(_run, ui, text, found[1].lower(), found[2] or ""))
    return partial(ui.runs.send, text)


async def _carry_out(ui: TuiContext, text: str, action: Action) -> None:
    """A command is echoed, and one that is refused returns to the composer."""
    await ui.panes.conversation.echo(text)
    ui.command, returned = text, ui.composer.returned
    try:
        await action()
    except AriesError:
        if ui.composer.returned == returned:  # Else the message that it stands for has come back in its place.
            ui.refuse(text)
        raise
    finally:
        ui.command = ""


async def _run(ui: TuiContext, text: str, name: str, words: str) -> None:
    own = None
    if name not in COMMANDS or name in _REPLACEABLE:
        await ui.load_user_commands()
        own = ui.user_commands.get(name)
    if own:
        if own.fault:
            raise UsageError(own.fault)
        message = own.message(words)
        if own.of_project:
            ui.agent.inbox.from_files.add(message)
        await ui.runs.send(message)
    elif command := COMMANDS.get(name):
        if words and "_" in inspect.signature(command).parameters:
            raise UsageError(f"/{name} takes nothing after it.")
        await command(ui, words)
    elif server_of(text, ui.agent.toolbox.servers):
        await mcp.send_prompt(ui, text)
    else:
        (nearest,) = difflib.get_close_matches(name, [*COMMANDS, *ui.user_commands], n=1, cutoff=0)
        raise UsageError(f"There is no /{name}. Did you mean /{nearest}? /help lists them all.")
