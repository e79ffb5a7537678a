"""The commands of the experimental features."""

from pathlib import Path
from typing import Any

import click

from .options import complete_session, config_here, finish, json_option, model_option


@click.command()
@click.argument("session", metavar="[ID]", required=False, shell_complete=complete_session)
@click.option("--keep-user", is_flag=True, help="Keep this session's model of you, in a file that you can edit.")
@click.option("--forget-user", is_flag=True, help="Delete that file.")
@json_option
def mind(session: str | None, **flags: bool) -> int:
    """Experimental: show a session's inner state, or the last one's."""
    from .handlers.mind import show_mind

    return finish(show_mind(config_here(), session, **flags))


@click.group(invoke_without_command=True)
@model_option
@click.option(
    "--level",
    type=click.IntRange(1, 4),
    default=1,
    metavar="N",
    help="1 a rule or setting, 2 a skill, 3 a tool, 4 a patch.",
)
@click.option("--tasks", multiple=True, metavar="TASKS", help="What to benchmark on (held-out); repeatable.")
@click.option(
    "--from",
    "logs",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also mine what `aries eval --keep` left there; repeatable.",
)
@click.option(
    "--checkout",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="For level 4: a git checkout of Aries.",
)
@click.option("--max-time", type=float, metavar="SECONDS", help="The time for the whole cycle (7,200).")
@click.option("--max-cost", type=float, metavar="USD", help="The cost of the whole cycle (5).")
@click.option("--yolo", is_flag=True, hidden=True)
@json_option
@click.pass_context
def evolve(context: click.Context, /, as_json: bool, yolo: bool, **wishes: Any) -> int:
    """Experimental: try one improvement to Aries, which is kept only if it wins and you approve."""
    if context.invoked_subcommand:
        return 0
    from .handlers.evolve import run_cycle

    own = {key: wishes.pop(key) for key in ("model", "max_time", "max_cost")}
    flags = {key: context.obj.get(key) if value is None else value for key, value in own.items()}
    return finish(run_cycle(config_here(**flags), wishes, as_json=as_json))


@evolve.command()
@click.argument("number", type=int, required=False)
@json_option
def log(number: int | None, as_json: bool) -> int:
    """List every attempt, oldest first; or show one, with its diff."""
    from .handlers.evolve import show_log

    return show_log(config_here(), number, as_json=as_json)


@evolve.command()
@click.argument("number", type=int)
def approve(number: int) -> int:
    """Read the diff of a candidate that has won, and decide. It needs a terminal."""
    from .handlers.evolve import decide

    return finish(decide(config_here(), number))


@evolve.command()
@click.argument("number", type=int, required=False)
@json_option
def rollback(number: int | None, as_json: bool) -> int:
    """Take back a change that was kept, or the last."""
    from .handlers.evolve import roll_back

    return roll_back(config_here(), number, as_json=as_json)
