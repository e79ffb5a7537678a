"""`aries auth`: it asks for what the flags leave out, tries the account, and only then saves it."""

import asyncio
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from ....agents.config import Config
from ....agents.errors import AriesError, UsageError
from ....agents.loop.runtime import Runtime
from ....agents.toolbox.toolbox import CallContext
from ....tools import ToolContext, ToolError
from ....tools.accounts.account_store import NAME, RESERVED, Account, AccountServer, AccountStore, mcp_accounts
from ....tools.accounts.google import CALENDAR_SCOPES, MAIL_SCOPES, SEVEN_DAYS, Json, SignIn
from ....tools.accounts.rest import require_tls
from ....tools.code.textfile import TextFile
from ....tools.common.text import counted, one_line
from ....tools.daily.dates import Clock
from ....tools.daily.people import bare_addresses
from ....tools.mcp.servers import Servers
from ...oauth_callback import OAuthCallback
from ...output import print_json, print_table, print_text, tell

KINDS = ("google", "imap", "caldav")

_GOOGLE_STEPS = """Google needs an OAuth client of your own, made once at https://console.cloud.google.com:
  1. Create a project, and enable the Gmail API and the Google Calendar API in it.
  2. Set up its consent screen, with your own address as a test user.
  3. Create an OAuth client of the type Desktop app, and download its JSON file."""
# The ports at which TLS starts at once, and those at which it is asked for.
_PORTS = {"imap": (993, 143), "smtp": (465, 587)}

Given = Mapping[str, Any]


def list_accounts(config: Config, *, as_json: bool) -> None:
    found = [store.read() for store in _stores(config)]
    accounts, faults = [each for read, _ in found for each in read], [each for _, unread in found for each in unread]
    for fault in faults:
        tell(f"warning: {fault}")
    if as_json:
        print_json(list(map(_summary, accounts)))
    elif accounts:
        print_table(
            [
                (each.name, each.kind, each.address or each.url, f"credentials in the {each.kept_in}")
                for each in accounts
            ]
        )
    else:
        print_text(
            "No account is connected. `aries auth google`, `aries auth imap` and `aries auth caldav` connect one."
        )


def choose_kind() -> str:
    if not sys.stdin.isatty():
        return ""
    kind = click.prompt("Connect one", type=click.Choice([*KINDS, "no"], False), default="no", err=True)
    return kind if kind in KINDS else ""


def remove_account(config: Config, name: str) -> None:
    if not any(store.remove(name.lower()) for store in _stores(config)):
        raise UsageError(f"There is no account {one_line(name)!r}. `aries auth list` has their names.")
    print_text(f"Forgot {name}. Its password or token stays valid until you revoke it with the provider.")


async def connect(config: Config, kind: str, given: Given, *, as_json: bool) -> int:
    store = AccountStore(config.home.data_folder)
    if (name := (given.get("name") or "").lower()) and (not re.fullmatch(NAME, name) or name in RESERVED):
        raise UsageError("A name has at most 80 letters, digits and any of . _ - + @, and is not local or maildir.")
    async with aclosing(Runtime(config)) as runtime:
        try:
            trying = {"google": _google, "imap": _imap, "caldav": _caldav}[kind]
            account, secret, found = await trying(CallContext(runtime.toolbox), given)
        except ToolError as error:
            raise AriesError(f"{error} Nothing was saved.") from None
    # Connecting again renews an account. A calendar with the address of a mail account is another.
    known = {
        each.name: (each.kind, each.address.lower()) == (kind, account.address.lower()) for each in store.read()[0]
    }
    others = {each for each, is_same in known.items() if not is_same}
    name = name or next((each for each, is_same in known.items() if is_same), "")
    if name in others:
        raise UsageError(f"Another account is called {name}. Choose another --name, or remove that one.")
    name = name or (f"{account.name[:70]}-{kind}" if account.name in others else account.name)
    account = await asyncio.to_thread(store.save, account.model_copy(update={"name": name}), secret)
    _report(account, f"Connected {name}: {found}.", as_json=as_json)
    return 0


async def sign_in_to_server(config: Config, name: str, *, browser: bool, as_json: bool) -> int:
    for warning in config.warnings:
        tell(f"warning: {warning}")
    servers = Servers(config.settings.mcp, config.project, config.home.data_folder, config.environment)
    try:
        connection = await servers.connection(name)
    except ToolError as error:
        raise UsageError(str(error)) from None
    try:
        async with OAuthCallback(servers.settings[name].callback_port) as callback:
            account = await connection.sign_in(callback.url, partial(callback.wait_in_terminal, browser=browser))
    except ToolError as error:
        raise AriesError(f"{error} Nothing was saved.") from None
    _report(account, f"Signed in to {name}, as the account {account.name}.", as_json=as_json)
    return 0


def _stores(config: Config) -> tuple[AccountStore, AccountStore]:
    return AccountStore(config.home.data_folder), mcp_accounts(config.home.data_folder)


def _report(account: Account, news: str, *, as_json: bool) -> None:
    places = {"keyring": "the system's keyring", "file": "a file that only you can read, as no keyring answers"}
    if as_json:
        print_json(_summary(account))
    else:
        print_text(f"{news} Its credentials are in {places[account.kept_in]}.")


async def _imap(context: ToolContext, given: Given) -> tuple[Account, Json, str]:
    from ....tools.email.imap import Imap

    address = _address(given)
    domain = address.rpartition("@")[2]
    imap = _server("imap", _asked(given, "imap", "IMAP server", f"imap.{domain}"))
    sending = _asked(given, "smtp", "SMTP server, or none", imap.host.replace("imap", "smtp", 1))
    smtp = None if sending.lower() == "none" else _server("smtp", sending)
    account = Account(
        name=_name(address), kind="imap", address=address, user=_user(given, address), imap=imap, smtp=smtp
    )
    mailbox = Imap(context, account, password := _password(given))
    await mailbox.check()
    return account, {"password": password}, counted(len(await mailbox.folders()), "folder")


async def _caldav(context: ToolContext, given: Given) -> tuple[Account, Json, str]:
    from ....tools.calendar.caldav import Dav

    url, address = require_tls(_asked(given, "url", "CalDAV address")).url, _address(given)
    account = Account(name=_name(address), kind="caldav", address=address, user=_user(given, address), url=url)
    if not (calendars := await Dav(context, account, password := _password(given)).calendars(await Clock.of(context))):
        raise ToolError("The password is right, but that address has no calendar for events. Create one there first.")
    return account, {"password": password}, counted(len(calendars), "calendar")


async def _google(context: ToolContext, given: Given) -> tuple[Account, Json, str]:
    from ....tools.calendar.google import api_of
    from ....tools.email.gmail import Gmail

    tell(f"{'' if given.get('client') else _GOOGLE_STEPS}\n{SEVEN_DAYS}".strip())
    client = _client(_asked(given, "client", "The client's JSON file"))
    parts = {"mail": MAIL_SCOPES, "calendar": CALENDAR_SCOPES}
    wanted = [part for part in parts if given.get("only") in (None, part)]
    async with OAuthCallback() as callback:
        sign_in = SignIn(client, callback.url, tuple(scope for part in wanted for scope in parts[part]))
        secret, scopes = await sign_in.finish(
            context, await callback.wait_in_terminal(sign_in.url, browser=not given.get("no_browser"))
        )
    if not (granted := [part for part in wanted if set(parts[part]) <= set(scopes)]):
        raise ToolError("Google's page granted too little. Tick every box there.")
    for part in (each for each in wanted if each not in granted):
        tell(f"warning: Access to your {part} was not granted in full, so Aries will not use it.")
    kept = tuple(scope for part in granted for scope in parts[part])
    account = Account(name="google", kind="google", url=client["token_uri"], scopes=kept)
    if "mail" in granted:
        address = await Gmail(context, account, secret).own_address()
    else:
        address = (await api_of(context, account, secret).call("GET", "users/me/calendarList/primary"))["id"]
    return account.model_copy(update={"name": _name(address), "address": address}), secret, " and ".join(granted)


def _client(file: str) -> Json:
    try:
        return SignIn.read_client(TextFile.read(Path(file).expanduser()).text)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None


def _asked(given: Given, key: str, question: str, default: str | None = None) -> str:
    if not given.get(key) and not sys.stdin.isatty():
        raise UsageError(f"There is no terminal to ask on, so give --{key}.")
    with _interruptible():
        return str(given.get(key) or click.prompt(question, default=default, err=True)).strip()


def _address(given: Given) -> str:
    if len(addresses := bare_addresses([_asked(given, "address", "Your mail address")])) != 1:
        raise UsageError("Give one address.")
    return addresses[0]


def _user(given: Given, address: str) -> str:
    is_walkthrough = sys.stdin.isatty() and not given.get("address")
    return _asked(given, "user", "Login", address) if is_walkthrough or given.get("user") else address


def _password(given: Given) -> str:
    if given.get("password_stdin"):
        password = sys.stdin.readline(10_000).removeprefix("\ufeff").rstrip("\r\n")
    elif sys.stdin.isatty():
        with _interruptible():
            password = click.prompt("Password (many providers want an app password)", hide_input=True, err=True)
    else:
        raise UsageError("There is no terminal to ask on, so give --password-stdin.")
    if not password or not password.isprintable():
        raise UsageError("The password is empty, or has control characters.")
    return password


def _server(protocol: str, text: str) -> AccountServer:
    found = re.fullmatch(r"(?:(tls|starttls|plain)://)?(\[[0-9a-f:]+\]|[\w.-]+)(?::(\d{1,5}))?", text.lower())
    if not found or not 0 < int(found[3] or 1) < 65_536:
        raise UsageError(f"--{protocol} must be HOST[:PORT], or that with tls://, starttls:// or plain:// before it.")
    at_once, on_request = _PORTS[protocol]
    port = int(found[3] or (at_once if found[1] in (None, "tls") else on_request))
    security = found[1] or ("tls" if port == at_once else "starttls")
    return AccountServer.model_validate(
        {"host": found[2].strip("[]"), "port": port, "security": security.replace("plain", "none")}
    )


def _name(address: str) -> str:
    return re.sub(r"[^a-z0-9_.@+-]", "-", address.lower()).lstrip("_.@+-")[:80]


def _summary(account: Account) -> Json:
    return {"name": account.name, "kind": account.kind, "address": account.address}


@contextmanager
def _interruptible() -> Iterator[None]:
    """Nothing else is running while a person types, but asyncio would hold their Ctrl+C back."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
