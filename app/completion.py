"""Completion in the user's shell."""

from typing import TYPE_CHECKING

import click

from ..agents.errors import AriesError
from .launching import config_here

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def complete_session(_context: click.Context, _parameter: click.Parameter, typed: str) -> list["CompletionItem"]:
    import asyncio

    from click.shell_completion import CompletionItem

    from ..agents.store.sessions import Store

    async def recent() -> list[CompletionItem]:
        config = config_here()
        async with await Store.open(config) as store:
            found = await store.recent(config.project, 100)
        return [CompletionItem(each.id, help=each.title) for each in found if each.id.startswith(typed)]

    try:
        return asyncio.run(recent())
    except AriesError:
        return []


def _print_script(context: click.Context, _parameter: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        from click.shell_completion import get_completion_class

        completion = get_completion_class(shell)
        assert completion
        click.echo(completion(context.command, {}, "aries", "_ARIES_COMPLETE").source())
        context.exit()


completion_option = click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"], False),
    is_eager=True,
    expose_value=False,
    callback=_print_script,
    help="Print the script that completes in that shell.",
)
