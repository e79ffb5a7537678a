"""Slash commands for what Aries knows of the project, and the user's own shell commands in it."""

import asyncio
from functools import partial
from threading import Event

from ....agents.config import Config
from ....agents.context.instructions import load_instructions
from ....agents.errors import UsageError
from ....tools.common.text import one_line
from ....tools.common.threads import in_thread
from ....widgets.content import abridged
from ....widgets.styles import BAD
from ..context import TuiContext
from ..presenters.plan import PlanPresenter

# A longer README is left for the model to read if it wants to.
MAX_README_BYTES = 4000

MAX_OUTPUT_LINES = 60


async def show_map(ui: TuiContext, words: str) -> None:
    """Show the project's map [for WORDS]"""
    from ....agents.context.knowledge import MAX_MAP_TOKENS

    _require_project(ui.config)
    repo_map = ui.agent.toolbox.host.repo_map
    drawn = await repo_map.render(words, MAX_MAP_TOKENS)
    await ui.say(drawn or "There are no files to map yet.", "")
    if repo_map.building:
        await ui.say("The project is still being read, so this map is not complete.")


async def init(ui: TuiContext, wishes: str) -> None:
    """Have the model draft AGENTS.md, or improve it"""
    _require_project(ui.config)
    ui.require_own_idle()
    request = await in_thread(partial(_drafting_request, ui.config))
    await ui.runs.send(f"{request}\n{wishes}".strip())


def _require_project(config: Config) -> None:
    if not config.has_project:
        raise UsageError("There is no project here. Start Aries in a project's folder.")


def _drafting_request(config: Config, stop: Event) -> str:
    from ....agents.proof.discovery import find_checks

    instructions = load_instructions(config.project)
    if instructions.warning and not instructions.file:
        raise UsageError(f"{instructions.warning} Mend that first.")
    # A new AGENTS.md would hide the file that is in use, so that one is improved instead.
    if name := instructions.file:
        lines = [f"Update {name}: keep what it says, and add only what it lacks. Its text is @{name}."]
    else:
        lines = ["Create AGENTS.md, a guide to this project for coding agents."]
    lines.append(
        "It has at most 20 lines, under three headings: Purpose, Layout, Commands. It states only known facts."
    )
    for check in find_checks(config.project, (), config.environment, stop):
        lines.append(f"The project's {'test' if check.kind == 'tests' else 'lint'} command is: {check.line}")
    readme = config.project / "README.md"
    if readme.is_file() and readme.stat().st_size <= MAX_README_BYTES:
        lines.append("Its README is @README.md.")
    return "\n".join(lines)


async def run_command(ui: TuiContext, command: str) -> None:
    ui.require_own_idle()
    if not command:
        raise UsageError("Give a command after the !, as in `!git status`.")
    ui.runs.background_task("running", partial(_run, ui, command))


async def _run(ui: TuiContext, command: str) -> None:
    so_far = ""

    def progress(text: str) -> None:
        nonlocal so_far
        so_far = text
        ui.status.show_progress(one_line(text.rstrip().rpartition("\n")[2], 40))

    try:
        result = await ui.agent.shell(command, progress)
    except asyncio.CancelledError:
        if so_far.strip() and ui.app.is_running:
            await ui.say(so_far.rstrip(), "")
        raise
    await ui.say(abridged(result.output, MAX_OUTPUT_LINES), "" if result.ok else BAD)
    ui.get(PlanPresenter).refresh()
