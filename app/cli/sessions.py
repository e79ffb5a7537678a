"""The commands for past sessions: listing, tracing and undoing them."""

import click

from ...agents.errors import UsageError
from .options import Command, complete_session, config_here, finish, json_option


@click.group(invoke_without_command=True)
@click.option("--limit", type=click.IntRange(0, 10**9), metavar="N", help="List at most N.")
@json_option
@click.pass_context
def sessions(context: click.Context, limit: int | None, as_json: bool) -> int:
    """List this project's sessions, newest first."""
    from .handlers.sessions import list_sessions

    if context.invoked_subcommand and (as_json or limit is not None):
        raise UsageError(f"Flags go after `{context.invoked_subcommand}`, and it has no --limit.")
    return 0 if context.invoked_subcommand else finish(list_sessions(config_here(), limit, as_json=as_json))


@sessions.command()
@click.option(
    "--older-than", "days", type=click.IntRange(0, 100_000), default=30, metavar="DAYS", help="Unused this long (30)."
)
@click.option("--all-projects", is_flag=True, help="Not only this project's.")
@click.option("--dry-run", is_flag=True, help="Only list them.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def prune(days: int, **flags: bool) -> int:
    """Delete old sessions, and free their space."""
    from .handlers.sessions import prune_sessions

    return prune_sessions(config_here(), days, **flags)


@click.command()
@click.argument("session", metavar="ID", shell_complete=complete_session)
@click.option("--step", type=int, metavar="N", help="Show one step in full; for a model call, all that was sent.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Export as Markdown.")
@json_option
def trace(session: str, step: int | None, as_markdown: bool, as_json: bool) -> int:
    """Show a session's timeline."""
    from .handlers.trace import show_trace

    return finish(show_trace(config_here(), session, as_json=as_json, as_markdown=as_markdown, step=step))


def _undo_options(command: Command) -> Command:
    command = click.option("--dry-run", is_flag=True, help="Only list what would change.")(json_option(command))
    return click.option("--yes", "-y", is_flag=True, help="Do not ask first.")(command)


@click.command()
@_undo_options
def undo(**flags: bool) -> int:
    """Take back the file changes of the project's last run."""
    from .handlers.sessions import take_back

    return finish(take_back(config_here(), redo=False, **flags))


@click.command()
@_undo_options
def redo(**flags: bool) -> int:
    """Take back the last undo."""
    from .handlers.sessions import take_back

    return finish(take_back(config_here(), redo=True, **flags))
