"""The arguments of `aries eval`."""

from pathlib import Path
from typing import Any

import click

from ...agents.errors import UsageError
from .options import config_here, ctx_option, finish, json_option, model_option


@click.command("eval")
@click.argument("tasks", nargs=-1)
@click.option(
    "--suite", metavar="NAME", help="A shipped set. `memory` and `mind` run tasks without and with that feature."
)
@model_option
@ctx_option
@click.option("--tool-mode", type=click.Choice(["auto", "native", "guided"], False), help="How the model acts (auto).")
@click.option("--max-time", type=float, metavar="SECONDS", help="The time for each task (150).")
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="FOLDER", help="Keep each task's project and events there."
)
@click.option(
    "--from-history",
    "history",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Make tasks there from this repository's commits, and run none.",
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="How many commits --from-history takes (20).")
@json_option
def evaluate(
    tasks: tuple[str, ...],
    suite: str | None,
    keep: Path | None,
    history: Path | None,
    limit: int | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Score a model on tasks with hidden checks.

    Each of TASKS is a task folder, a folder of those, a shipped task, or a shipped set: development (the default),
    held-out, daily, or tools, which needs no model.
    """
    if history:
        if tasks or suite or keep or any(value is not None for value in flags.values()):
            raise UsageError(f"--from-history only makes tasks. Run them afterwards, with `aries eval {history}`.")
        from .handlers.eval import from_history

        return finish(from_history(config_here(), history, limit, as_json=as_json))
    if limit:
        raise UsageError("--limit is the number of commits for --from-history.")
    from .handlers.eval import evaluate

    outer = click.get_current_context().obj
    config = config_here(**{key: outer.get(key) if value is None else value for key, value in flags.items()})
    return finish(evaluate(config, tasks, suite, keep, as_json=as_json))
