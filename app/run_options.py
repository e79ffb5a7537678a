"""The flags of a run, which several commands take."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from .completion import complete_session
from .launching import model_option

Command = TypeVar("Command", bound=Callable[..., Any])

ctx_option = click.option("--ctx", "num_ctx", type=click.IntRange(1024), metavar="TOKENS", help="The context window.")
_RUN_OPTIONS = (
    model_option,
    ctx_option,
    click.option(
        "--resume",
        is_flag=False,
        flag_value="last",
        metavar="[ID]",
        shell_complete=complete_session,
        help="Go on with a session, or the last.",
    ),
    click.option("--verify", metavar="COMMAND", help="A check that must pass for the run to count as done."),
    click.option("--allow", "allow_commands", multiple=True, metavar="PREFIX", help="A command that need not ask."),
    click.option("--yolo", is_flag=True, help="Answer yes to ordinary questions. Hard denials still hold."),
    click.option(
        "--mode", type=click.Choice(["plan", "ask", "auto-edit", "yolo"], False), help="What needs approval (ask)."
    ),
    click.option("--effort", type=click.Choice(["low", "medium", "high"], False), help="How hard the model thinks."),
    click.option("--max-calls", type=click.IntRange(1), metavar="N", help="Stop after N tool calls (100)."),
    click.option("--max-cost", type=float, metavar="USD", help="Stop once the run has cost this much."),
    click.option("--max-time", type=float, metavar="SECONDS", help="Stop after this much working time."),
    click.version_option(package_name="aries-agent", prog_name="aries", message="%(prog)s %(version)s"),
)


def run_options(command: Command) -> Command:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def launched_with(prompt: str | None, flags: dict[str, Any]) -> tuple[dict[str, Any], str | None, str | None]:
    """The settings' flags, prompt and session to resume, from the flags on either side of the command's name."""
    outer = click.get_current_context().obj
    given = {key: value for layer in (outer, flags) for key, value in layer.items() if value not in (None, ())}
    given["yolo"] = any(layer.get("yolo") for layer in (outer, flags))
    resume = given.pop("resume", None)
    if prompt is None and resume and " " in resume.strip():
        prompt, resume = resume, "last"  # As in `--resume "Go on"`.
    return given, prompt, resume
