"""Slash commands that decide what Aries may do unasked."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ....agents.config.layers import Config
from ....agents.config.project import MCP_FILE, PROJECT_FILE, holder_of
from ....agents.config.settings import MODES, GateMode
from ....agents.config.trust import NOTHING_TO_TRUST, files_in, fingerprint
from ....agents.errors import UsageError
from ....tools import ToolError
from ....tools.code.textfile import TextFile
from ....tools.common.text import clip
from .. import session_view
from ..context import TuiContext
from ..presenters.approvals import RULE_HELP

if TYPE_CHECKING:
    from ....agents.gate.rules import Effect

MAX_SHOWN_CHARACTERS = 100_000
# What may come before a rule. A rule that begins with one of these words has to be quoted.
_OPTION = re.compile(r"(?:--(\S*)|(add|list|remove|delete))(?:\s+|$)", re.IGNORECASE)


async def allow(ui: TuiContext, words: str) -> None:
    """List, add or remove rules: /allow [--project | remove] RULE"""
    await _manage(ui, "allow", words)


async def deny(ui: TuiContext, words: str) -> None:
    """List what is always refused, or add or remove a rule"""
    await _manage(ui, "deny", words)


async def mode(ui: TuiContext, name: str) -> None:
    """Choose what asks: /mode [plan | ask | auto-edit | auto | yolo]"""
    if not name:
        return await ui.pick("Mode", list(MODES.items()), "", partial(mode, ui), current=ui.agent.gate.mode)
    if (name := name.lower()) not in MODES:
        raise UsageError(f"There is no mode {name!r}. The modes are {', '.join(MODES)}.")
    ui.agent.set_mode(cast(GateMode, name))
    ui.status.show_mode(name)
    return await ui.say(f"In {name} mode Aries {MODES[name]}.")


async def trust(ui: TuiContext, _: str) -> None:
    """Read this project's settings, servers, skills and plug-ins, and trust them"""
    ui.require_own_idle()
    config = ui.config
    if not (parts := await asyncio.to_thread(_wanting_trust, config)):
        raise UsageError(NOTHING_TO_TRUST)
    names = ", ".join(part or PROJECT_FILE for part in parts)

    async def accept() -> None:
        # What was shown is what is trusted, whatever the files hold by now.
        for part, (base, content, _) in parts.items():
            await asyncio.to_thread(config.home.trust, base, content, part)
        await session_view.reconfigure(ui, await ui.reloaded_config())
        await ui.say(" ".join(ui.config.warnings) or f"Trusted {names} until it changes.")

    note = "It could then allow commands, run its own code and choose where your prompts go."
    text = "\n\n".join([note, *(shown for *_, shown in parts.values())])
    await ui.confirm(f"Trust {names}?", text, {"t": ("trust it", accept)})


def _wanting_trust(config: Config) -> dict[str, tuple[Path, str, str]]:
    """For each part of the project: the folder that has it, what its trust is bound to, and what the user is shown."""
    parts = {}
    for part, name in (("", PROJECT_FILE), (MCP_FILE, MCP_FILE)):
        base = holder_of(name, config.folder, config.project)
        try:
            text = TextFile.read(base / name).text
        except FileNotFoundError:
            continue
        except (OSError, ToolError) as error:
            raise UsageError(f"Cannot read {name}: {error}") from None
        parts[part] = base, text, f"--- {name}\n{text}" if part else text
    for folder, base in config.brought().items():
        files = files_in(base / folder)
        texts = {name: TextFile.decode(content) for name, content in files.items()}
        shown = (f"--- {folder}/{name}\n{file.text if file else '(binary)'}" for name, file in texts.items())
        parts[folder] = base, fingerprint(files), clip("\n".join(shown), MAX_SHOWN_CHARACTERS)
    return parts


async def _manage(ui: TuiContext, effect: "Effect", words: str) -> None:
    from ....agents.gate.rules import Rule

    rules = ui.agent.gate.rules
    options, text = set(), words.strip()
    while found := _OPTION.match(text):
        options.add((found[2] or found[1]).lower().replace("delete", "remove"))
        text = text[found.end() :]
    if options - {"session", "project", "remove", "add", "list"} or (options and bool(text) == ("list" in options)):
        raise UsageError(f"Write /{effect} RULE, /{effect} --project RULE or /{effect} remove RULE.")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text.count(text[0]) == 2:
        text = text[1:-1]  # Quoted as for --allow.
    if text and "project" not in options and ui.viewing:  # The rule would go to another session.
        raise UsageError("This is a replay. Resume the session to change its rules.")
    if "remove" in options:
        await asyncio.to_thread(rules.remove, effect, text)
    elif text:
        await asyncio.to_thread(rules.add, Rule(effect, text, "project" if "project" in options else "session"))
    listed = [f"{rule.effect:<6}{rule.text}  ({rule.scope})" for rule in await asyncio.to_thread(rules.all)]
    done = [f"{'Removed' if 'remove' in options else 'Added'}: {effect} {text}"] if text else []
    await ui.say("\n".join([*done, *(listed or ["There are no rules.", RULE_HELP])]), "")
