"""The commands that open Aries or look at its setup, and the group that holds all the others."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from ...agents.errors import UsageError
from ...tools.common.errors import missing_extra
from ..starting import settle
from .auth import auth
from .eval import evaluate
from .experiments import evolve, mind
from .goals import GOAL_COMMANDS
from .memory import dream, memory
from .options import (
    chosen_tree,
    completion_option,
    config_here,
    finish,
    json_option,
    launched_with,
    model_option,
    project_here,
    run_options,
)
from .prove import prove
from .sessions import redo, sessions, trace, undo


class _PromptOrCommand(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        return super().resolve_command(ctx, args) if args[0] in self.commands else ("", open_terminal, args)


@click.group(
    cls=_PromptOrCommand,
    invoke_without_command=True,
    subcommand_metavar="[PROMPT | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@run_options
@completion_option
@click.pass_context
def aries(context: click.Context, /, **flags: Any) -> int:
    """A terminal agent that has to prove its work. With no command, opens the app in the current folder."""
    context.obj = flags
    return 0 if context.invoked_subcommand is not None else int(context.invoke(open_terminal))


@click.command()
@click.argument("prompt", required=False)
@run_options
def open_terminal(prompt: str | None, **flags: Any) -> int:
    """Open the app, and send PROMPT."""
    given, prompt, resume = launched_with(prompt, flags)
    if not (sys.stdin.isatty() and sys.stdout.isatty()) and "web_driver" not in os.environ.get("TEXTUAL_DRIVER", ""):
        config_here(**given)
        raise UsageError('The app needs a terminal. Without one, use `aries run "PROMPT"`.')
    from ..tui.app import run_app
    from ..tui.launch import LaunchOptions

    os.environ.pop("TEXTUAL_DRIVER", None)  # Textual has read it, and the model's commands must not.
    with chosen_tree(flags, prompt, resume):
        return run_app(LaunchOptions(project_here(), given, prompt, resume))


@aries.command()
@click.argument("prompt", required=False)
@run_options
@click.option(
    "--schema", metavar="FILE", type=click.Path(path_type=Path), help="Print only JSON that fits this JSON Schema."
)
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
def run(prompt: str | None, schema: Path | None, as_json: bool, **flags: Any) -> int:
    """One run without the app. A PROMPT of - is read from stdin, and other piped text is attached."""
    given, prompt, resume = launched_with(prompt, flags)
    config = config_here(**given)
    if prompt is None and resume is None:
        raise UsageError('Give a prompt, as in `aries run "Fix the failing test"`, or --resume.')
    from .handlers.run import RunOrder, run_headless

    order = RunOrder.read(prompt, resume, schema)
    with chosen_tree(flags, order.prompt, resume):
        config = config if config.folder == project_here() else config_here(**given)
        return finish(run_headless(config, order, as_json=as_json))


@aries.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="The port; by default, a free one."
)
@model_option
def web(port: int, model: str | None) -> int:
    """Serve the app to a browser on this machine."""
    given, _, resume = launched_with(None, {"model": model})
    config_here(**given)
    try:
        from ..web import serve
    except ImportError:
        raise UsageError(missing_extra("The app in a browser", "web")) from None
    settle()
    return serve(port, _as_arguments(given | {"resume": resume}))


@aries.command()
@model_option
def acp(model: str | None) -> int:
    """Let an editor drive Aries, over the Agent Client Protocol on stdin and stdout."""
    given, _, _ = launched_with(None, {"model": model})
    config_here(**given)
    from ..acp.server import serve

    settle()
    return finish(serve(given))


@aries.group(invoke_without_command=True)
@click.option("--namespace", metavar="NAME", help="List only this namespace.")
@json_option
@click.pass_context
def tools(context: click.Context, namespace: str | None, as_json: bool) -> int:
    """List the tools, or call one."""
    from .handlers.tools import list_tools

    return 0 if context.invoked_subcommand else finish(list_tools(config_here(), namespace, as_json=as_json))


@tools.command("call")
@click.argument("name")
@click.argument("arguments", metavar="JSON", default="{}")
@json_option
def tools_call(name: str, arguments: str, as_json: bool) -> int:
    """Run one tool as your own act. Hard denials apply."""
    from .handlers.tools import call_tool

    return finish(call_tool(config_here(), name, arguments, as_json=as_json))


@aries.command()
def trust() -> int:
    """Trust this project's .aries.toml, .mcp.json, skills and plug-ins as they are now."""
    from .handlers.trust import trust_here

    return trust_here(project_here())


@aries.command()
@click.option("--model", metavar="PROVIDER/NAME", help="Check this model.")
@click.option("--live", is_flag=True, help="Try the model with a few tiny requests instead. It says what they cost.")
@click.option(
    "--save", metavar="FILE", type=click.Path(path_type=Path), help="With --live: keep the exchange, with keys masked."
)
@json_option
def doctor(model: str | None, live: bool, save: Path | None, as_json: bool) -> int:
    """Check the settings, model, store and sandbox."""
    if live:
        from .handlers.live_check import try_model

        return finish(try_model(config_here(model=model), save, as_json=as_json))
    if save:
        raise UsageError("--save keeps the requests of --live. Add --live.")
    from .handlers.doctor import examine

    return finish(examine(project_here(), model, as_json=as_json))


@aries.command()
@model_option
@click.option("--no-plan", is_flag=True, help="Only the facts; ask no model.")
@json_option
def brief(model: str | None, no_plan: bool, as_json: bool) -> int:
    """Show today's events, urgent mail and tasks, with a plan."""
    from .handlers.brief import brief

    config = config_here(model=model or click.get_current_context().obj.get("model"))
    return finish(brief(config, as_json=as_json, with_plan=not no_plan))


for command in (sessions, trace, undo, redo, evaluate, prove, auth, memory, dream, *GOAL_COMMANDS, mind, evolve):
    aries.add_command(command)


def _as_arguments(flags: dict[str, Any]) -> list[str]:
    arguments = []
    for option in aries.params:
        value = flags.get(option.name or "")
        values = value if isinstance(value, tuple) else [value] if value not in (None, False) else []
        arguments += [option.opts[0] if each is True else f"{option.opts[0]}={each}" for each in values]
    return arguments
