"""The arguments of `aries memory` and `aries dream`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...agents.errors import UsageError
from .options import config_here, finish, json_option, model_option

if TYPE_CHECKING:
    from .handlers.memory import MemoryCommands

# Text may begin with a hyphen.
_FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_limit_option = click.option("--limit", type=click.IntRange(0, 10**9), metavar="N", help="List at most N.")
_id_argument = click.argument("name", metavar="ID")


def _commands(as_json: bool) -> "MemoryCommands":
    from .handlers.memory import MemoryCommands

    commands = MemoryCommands(config_here(), as_json=as_json)
    click.get_current_context().call_on_close(commands.close)
    return commands


def _joined(words: tuple[str, ...]) -> str:
    if len(words) > 1 and (flag := next((word for word in words if re.fullmatch(r"--[\w=-]+", word)), None)):
        raise UsageError(f"There is no option {flag}. If it is part of the text, put all of the text in quotes.")
    return " ".join(words)


@click.group()
def memory() -> None:
    """Read and correct what Aries remembers."""


@memory.command(context_settings=_FREE_TEXT)
@click.argument("text", nargs=-1, required=True)
@click.option("--global", "everywhere", is_flag=True, help="For all projects.")
@click.option("--pin", "pinned", is_flag=True, help="A rule that every request gets.")
@click.option("--private", is_flag=True, help="Never send it to a cloud model.")
@json_option
def add(text: tuple[str, ...], as_json: bool, **flags: bool) -> None:
    """Store a fact for this project."""
    _commands(as_json).add(_joined(text), **flags)


@memory.command("list")
@click.option("--all", "everything", is_flag=True, help="Also past runs, proposals and what was replaced.")
@click.option("--private", is_flag=True, help="All that is held back from cloud models, past runs too.")
@_limit_option
@json_option
def list_memories(everything: bool, private: bool, limit: int | None, as_json: bool) -> None:
    """List this project's memories and the global ones."""
    _commands(as_json).list_all(limit, everything=everything, private=private)


@memory.command(context_settings=_FREE_TEXT)
@click.argument("query", nargs=-1)
@click.option("--queries", type=click.Path(path_type=Path), metavar="FILE", help="Take a query from each line.")
@_limit_option
@json_option
def search(query: tuple[str, ...], queries: Path | None, limit: int | None, as_json: bool) -> None:
    """Find memories and episodes, best first."""
    if bool(query) == bool(queries):
        raise UsageError("Give either a query or --queries FILE.")
    _commands(as_json).search(queries or _joined(query), 10 if limit is None else limit)


@memory.command()
@_id_argument
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a memory, where it came from, and its record."""
    _commands(as_json).show(name)


@memory.command("set")
@_id_argument
@click.option("--pin/--no-pin", "pinned", default=None, help="Whether every request gets it.")
@click.option("--private/--no-private", default=None, help="Whether it is kept from cloud models.")
@json_option
def mark(name: str, as_json: bool, **flags: bool | None) -> None:
    """Pin a memory or make it private, or the reverse."""
    if not (given := {key: value for key, value in flags.items() if value is not None}):
        raise UsageError("Give --pin, --no-pin, --private or --no-private.")
    _commands(as_json).mark(name, given)


@memory.command()
@click.argument("name", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="All that has come from conversations so far.")
@json_option
def share(name: str | None, everything: bool, as_json: bool) -> None:
    """Let cloud models have a private memory."""
    if (name is None) != everything:
        raise UsageError("Give either an id or --all. `aries memory list --private` shows what is held back.")
    _commands(as_json).share(name)


@memory.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def import_episodes(file: Path, as_json: bool) -> None:
    """Store JSON Lines of {text, source?, time?} as episodes."""
    _commands(as_json).import_file(file)


@memory.command()
@_id_argument
@click.option("--purge", is_flag=True, help="Erase it for good, from every revision too.")
@json_option
def forget(name: str, purge: bool, as_json: bool) -> int:
    """Remove a memory."""
    return finish(_commands(as_json).purge(name)) if purge else _commands(as_json).forget(name)


@memory.command()
@click.argument("time")
@json_option
def rollback(time: str, as_json: bool) -> None:
    """Restore memory as it was at an ISO time."""
    _commands(as_json).roll_back(time)


@memory.command()
@_limit_option
@json_option
def log(limit: int | None, as_json: bool) -> None:
    """List the changes to memory, newest first."""
    _commands(as_json).log(20 if limit is None else limit)


@memory.command()
@json_option
def review(as_json: bool) -> None:
    """List the proposals that wait for you."""
    _commands(as_json).review()


@memory.command()
@_id_argument
@json_option
def accept(name: str, as_json: bool) -> None:
    """Accept a proposal."""
    _commands(as_json).accept(name)


@memory.command()
@_id_argument
@json_option
def reject(name: str, as_json: bool) -> None:
    """Reject a proposal."""
    _commands(as_json).reject(name)


@click.command()
@model_option
@click.option("--undo", is_flag=True, help="Take back the last dream.")
@json_option
def dream(model: str | None, undo: bool, as_json: bool) -> int:
    """Go over the finished runs, and keep what they teach."""
    if undo:
        return _commands(as_json).undo_dream()
    from .handlers.dream import dream_once

    return finish(dream_once(config_here(model=model or click.get_current_context().obj.get("model")), as_json=as_json))
