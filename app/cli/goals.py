"""The commands for work in the background: goals, their approvals, the worker and the server."""

from typing import Any, Literal

import click

from ...agents.errors import UsageError
from ...tools.common.errors import missing_extra
from ..starting import settle
from .options import config_here, finish, json_option, launched_with, run_options

_id_argument = click.argument("name", metavar="ID")


@click.group()
def goal() -> None:
    """Queue work for the background, and follow it."""


@goal.command()
@click.argument("text")
@run_options
@click.option("--priority", type=int, default=0, metavar="N", help="Higher goes first; from -100 to 100 (0).")
@click.option("--cron", default="", metavar="SCHEDULE", help='Run it again and again, as in "30 7 * * 1-5".')
@click.option("--role", default="", metavar="NAME", help="Give it to this role, as one task.")
@click.option("--peer", default="", metavar="NAME", help="Delegate it to this peer.")
@json_option
def add(text: str, priority: int, cron: str, role: str, peer: str, as_json: bool, **flags: Any) -> int:
    """Queue a goal. The limits are the budget for all of it.

    A TEXT of - is read from stdin, and /brief and /dream are those jobs.
    """
    from ...agents.scheduling.model import Order
    from .handlers.goals import add_goal
    from .handlers.run import read_prompt

    given, _, resume = launched_with(text, flags)
    order = Order(read_prompt(text) or "", priority, cron, role, peer, resume=resume or "")
    return finish(add_goal(config_here(**given), order, as_json=as_json))


@goal.command("list")
@click.option("--all-projects", is_flag=True, help="Not only this project's.")
@json_option
def list_(all_projects: bool, as_json: bool) -> int:
    """List this project's goals, oldest first."""
    from .handlers.goals import list_goals

    return finish(list_goals(config_here(), everywhere=all_projects, as_json=as_json))


@goal.command()
@_id_argument
@json_option
def show(name: str, as_json: bool) -> int:
    """Show a goal's tree, its result and its board."""
    from .handlers.goals import show_goal

    return finish(show_goal(config_here(), name, as_json=as_json))


@goal.command()
@_id_argument
@json_option
def follow(name: str, as_json: bool) -> int:
    """Show a goal's progress until it ends, then print and exit as `run` does. Ctrl+C leaves it running."""
    from .handlers.follow import follow_goal

    return finish(follow_goal(config_here(), name, as_json=as_json))


@goal.command()
@_id_argument
@json_option
def diff(name: str, as_json: bool) -> int:
    """Print a goal's changes as a unified diff."""
    from .handlers.goals import show_diff

    return finish(show_diff(config_here(), name, as_json=as_json))


@goal.command()
@_id_argument
@click.argument("text")
@json_option
def tell(name: str, text: str, as_json: bool) -> int:
    """Send a goal a message, which its model and its team get at their next step."""
    from .handlers.goals import change_goal

    return finish(change_goal(config_here(), "tell", name, text, as_json=as_json))


@goal.command()
@json_option
def team(as_json: bool) -> int:
    """Show the record of each role and model."""
    from .handlers.goals import show_team

    return finish(show_team(config_here(), as_json=as_json))


def _add_change(verb: str, does: str) -> None:
    @goal.command(verb, help=does)
    @_id_argument
    @json_option
    def change(name: str, as_json: bool) -> int:
        from .handlers.goals import change_goal

        return finish(change_goal(config_here(), verb, name, as_json=as_json))


_add_change("pause", "Stop a goal after the step in hand.")
_add_change("resume", "Go on with a goal that is paused or has failed.")
_add_change("cancel", "End a goal now.")
_add_change("remove", "Forget a goal that has ended, with its worktrees.")


@click.command()
@json_option
def approvals(as_json: bool) -> int:
    """List what goals are waiting to be allowed."""
    from .handlers.goals import list_approvals

    return finish(list_approvals(config_here(), as_json=as_json))


@click.command()
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--always", type=click.Choice(["goal", "project"], False), help="Keep its rule for the goal or the project."
)
@json_option
def approve(names: tuple[str, ...], always: Literal["goal", "project"] | None, as_json: bool) -> int:
    """Allow what goals ask."""
    from .handlers.goals import approve

    return finish(approve(config_here(), names, always, as_json=as_json))


@click.command()
@_id_argument
@click.argument("words", default="")
@json_option
def deny(name: str, words: str, as_json: bool) -> int:
    """Refuse what a goal asks. WORDS go to the model."""
    from .handlers.goals import deny

    return finish(deny(config_here(), name, words, as_json=as_json))


@click.group(invoke_without_command=True)
@click.option("--until-idle", is_flag=True, help="Exit when no goal can advance.")
@click.pass_context
def worker(context: click.Context, until_idle: bool) -> int:
    """Run goals and deliver reminders, of every project."""
    if context.invoked_subcommand:
        return 0
    config = config_here()
    from .handlers.worker import work

    settle()
    return finish(work(config, until_idle=until_idle))


@worker.command()
def start() -> int:
    """Start a worker in the background, unless one is running."""
    config = config_here()
    from .handlers.service import start_worker

    return finish(start_worker(config))


@worker.command()
def install() -> int:
    """Write the systemd or launchd unit that keeps a worker running."""
    from .handlers.service import install_service

    return install_service(config_here())


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="The port; by default, a free one."
)
@click.option("--federate", is_flag=True, help="Take goals from other agents, over A2A, and run a worker for them.")
@run_options
def serve(port: int, federate: bool, **flags: Any) -> int:
    """Serve this project over HTTP, on 127.0.0.1."""
    given, _, resume = launched_with(None, flags)
    if resume:
        raise UsageError("The server takes no --resume. Name the session in a request.")
    config = config_here(**given)
    try:
        from ..server.launch import serve
    except ImportError:
        raise UsageError(missing_extra("The server", "server")) from None
    settle()
    return finish(serve(config, port, federate=federate))


GOAL_COMMANDS = (goal, approvals, approve, deny, worker, serve)
