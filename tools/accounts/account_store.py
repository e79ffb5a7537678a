"""The connected accounts. Secrets go to the system's keyring, or else to a file that only the user can read.

Everything here blocks.
"""

import hashlib
import ipaddress
import json
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from ..code.textfile import TextFile
from ..common.errors import ToolError
from ..common.files import locked, make_private, write_atomically
from ..contract import Record

NAME = r"[a-z0-9][a-z0-9_.@+-]{0,79}"
# Those that need no account go by these names.
RESERVED = ("local", "maildir")


class AccountServer(Record):
    """Where an IMAP or SMTP server listens."""

    host: str
    port: int = Field(ge=1, le=65_535)
    security: Literal["tls", "starttls", "none"]


class Account(Record):
    """All that is known of a connected account, but for its secret."""

    name: str = Field(pattern=f"^{NAME}$")
    kind: Literal["google", "imap", "caldav", "mcp"]
    address: str = ""
    user: str = ""
    imap: AccountServer | None = None
    smtp: AccountServer | None = None
    # The address of a CalDAV or MCP server, or where Google's tokens are renewed.
    url: str = ""
    scopes: tuple[str, ...] = ()
    kept_in: Literal["keyring", "file"] = "file"


class AccountStore:
    """A file for each account, in Aries's data folder."""

    def __init__(self, data_folder: Path) -> None:
        self._folder = data_folder / "accounts"
        # A scratch home must not find, or replace, the real one's secrets.
        self._service = f"aries-{hashlib.sha256(bytes(data_folder)).hexdigest()[:8]}"

    def read(self) -> tuple[list[Account], list[str]]:
        """The accounts, and what is wrong with those that cannot be read."""
        accounts, faults = [], []
        for path in sorted(self._folder.glob("*.json")):
            try:
                accounts.append(Account.model_validate_json(TextFile.read(path).text))
            except (OSError, ToolError, ValidationError):
                faults.append(f"The account in {path} cannot be read. Connect it again with `aries auth`.")
        return accounts, faults

    def secret(self, account: Account) -> dict[str, Any]:
        try:
            if account.kept_in == "file":
                return dict(json.loads(TextFile.read(self._file(account.name, "secret")).text))
            import keyring

            return dict(json.loads(keyring.get_password(self._service, account.name) or ""))
        except Exception:  # Each keyring has failures of its own.
            raise ToolError(
                f"The credentials of {account.name} cannot be read from their {account.kept_in}. "
                f"Unlock that, or run `aries auth {account.kind}` again."
            ) from None

    def save(self, account: Account, secret: dict[str, Any]) -> Account:
        make_private(self._folder)
        in_keyring = self._into_keyring(account.name, json.dumps(secret))
        if not in_keyring:
            self._write(account.name, "secret", json.dumps(secret))
        account = account.model_copy(update={"kept_in": "keyring" if in_keyring else "file"})
        self._write(account.name, "json", account.model_dump_json(indent=2, exclude_none=True))
        if in_keyring:
            self._file(account.name, "secret").unlink(missing_ok=True)
        return account

    def remove(self, name: str) -> bool:
        if name not in (path.stem for path in self._folder.glob("*.json")):
            return False
        with suppress(Exception):
            import keyring

            keyring.delete_password(self._service, name)
        for kind in ("secret", "json"):
            self._file(name, kind).unlink(missing_ok=True)
        return True

    def locked(self) -> AbstractContextManager[None]:
        """For a change that depends on what was read."""
        return locked(self._folder / "lock")

    def _into_keyring(self, name: str, text: str) -> bool:
        with suppress(Exception):
            import keyring

            keyring.set_password(self._service, name, text)
            return keyring.get_password(self._service, name) == text
        return False

    def _file(self, name: str, kind: str) -> Path:
        return self._folder / f"{name}.{kind}"

    def _write(self, name: str, kind: str, text: str) -> None:
        write_atomically(self._file(name, kind), f"{text}\n".encode(), new_mode=0o600)
        self._file(name, kind).chmod(0o600)


def mcp_accounts(data_folder: Path) -> AccountStore:
    """The sign-ins to MCP servers, where mail and calendars do not look."""
    return AccountStore(data_folder / "mcp")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
