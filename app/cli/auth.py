"""The arguments of `aries auth`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .options import config_here, finish, json_option

_name_option = click.option("--name", metavar="NAME", help="What to call the account; by default, its address.")
_user_option = click.option("--user", metavar="NAME", help="The login, if it is not the address.")
_address_option = click.option("--address", metavar="ADDRESS", help="Your mail address.")
_password_option = click.option("--password-stdin", is_flag=True, help="Read the password from stdin.")
_browser_option = click.option("--no-browser", is_flag=True, help="Only print the address, as over SSH.")


def _connect(kind: str, as_json: bool, given: dict[str, Any]) -> int:
    from .handlers.auth import connect

    return finish(connect(config_here(), kind, given, as_json=as_json))


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def auth(context: click.Context, as_json: bool) -> int:
    """Connect mail, calendars and MCP servers, and list them."""
    if context.invoked_subcommand:
        return 0
    from .handlers.auth import choose_kind, list_accounts

    list_accounts(config_here(), as_json=as_json)
    return _connect(kind, False, {}) if not as_json and (kind := choose_kind()) else 0


def _kind(*options: Callable[[Any], Any]) -> Callable[[Callable[[], None]], click.Command]:
    def define(described: Callable[[], None]) -> click.Command:
        def command(as_json: bool, **given: Any) -> int:
            return _connect(described.__name__, as_json, given)

        for option in reversed((*options, _name_option, json_option)):
            command = option(command)
        return auth.command(described.__name__, help=described.__doc__)(command)

    return define


@_kind(
    click.option("--client", type=click.Path(path_type=Path), metavar="FILE", help="Your OAuth client's JSON file."),
    click.option("--only", type=click.Choice(["mail", "calendar"], False), help="Ask for no more than this."),
    _browser_option,
)
def google() -> None:
    """Connect Gmail and Google Calendar."""


@_kind(
    _address_option,
    click.option("--imap", metavar="SERVER", help="HOST[:PORT], or with tls://, starttls:// or plain:// before it."),
    click.option("--smtp", metavar="SERVER", help="The same for sending, or `none`."),
    _user_option,
    _password_option,
)
def imap() -> None:
    """Connect a mail account by IMAP and SMTP."""


@_kind(
    click.option("--url", metavar="URL", help="The server's address."), _address_option, _user_option, _password_option
)
def caldav() -> None:
    """Connect the calendars of a CalDAV server."""


@auth.command()
@click.argument("name")
@_browser_option
@json_option
def mcp(name: str, no_browser: bool, as_json: bool) -> int:
    """Sign in to the MCP server of that name."""
    from .handlers.auth import sign_in_to_server

    return finish(sign_in_to_server(config_here(), name, browser=not no_browser, as_json=as_json))


@auth.command("list")
@json_option
def listing(as_json: bool) -> None:
    """List the connected accounts."""
    from .handlers.auth import list_accounts

    list_accounts(config_here(), as_json=as_json)


@auth.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget an account and its credentials."""
    from .handlers.auth import remove_account

    remove_account(config_here(), name)
