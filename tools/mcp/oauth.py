"""Signing in to a remote server. The SDK's OAuth client does the work, and its tokens are kept as an account's are."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from mcp.client import oauth as sdk

from ..accounts.account_store import Account, mcp_accounts
from ..accounts.oauth import code_in
from ..common.errors import ToolError
from ..common.http import CONNECT_SECONDS, new_client
from .settings import McpSettings
from .variables import Mask, filled

# Shows the user an address, and returns the one at which their browser ended.
Visit = Callable[[str], Awaitable[str]]


class TokenStore:
    """The SDK's OAuthStore for one server. Processes share the tokens, since a refresh token may work only once."""

    def __init__(self, account: Account, data_folder: Path, mask: Mask) -> None:
        self.account, self._accounts, self._mask = account, mcp_accounts(data_folder), mask
        self._unfinished = sdk.InMemoryOAuthStore()

    async def get(self, key: sdk.StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._unfinished.get(key)
        value: str | None = (await self.secret()).get("tokens")
        if tokens := _tokens_in(value):
            self._mask.add(tokens.access_token, tokens.refresh_token)
        return value

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if key.kind != "tokens":
            return await self._unfinished.compare_and_set(key, expected, value, ttl)
        return await asyncio.to_thread(self._replace, expected, value)

    async def secret(self) -> dict[str, Any]:
        """Empty with no sign-in. Raises ToolError."""
        return await asyncio.to_thread(self._read_locked)

    async def note_scopes(self, scopes: tuple[str, ...]) -> None:
        """The server has asked for these, so the next sign-in does, in whichever process."""

        def add() -> None:
            with self._accounts.locked():
                if secret := self._read():
                    self._accounts.save(self.account, secret | {"scopes": sorted({*secret.get("scopes", ()), *scopes})})

        await asyncio.to_thread(add)

    async def remove(self) -> bool:
        return await asyncio.to_thread(self._accounts.remove, self.account.name)

    def _read_locked(self) -> dict[str, Any]:
        with self._accounts.locked():
            return self._read()

    def _read(self) -> dict[str, Any]:
        saved = next((each for each in self._accounts.read()[0] if each.name == self.account.name), None)
        return self._accounts.secret(saved) if saved else {}

    def _replace(self, expected: str | None, value: str | None) -> bool:
        with self._accounts.locked():
            if (secret := self._read()).get("tokens") != expected:
                return False
            if value is None:
                self._accounts.remove(self.account.name)
            else:
                self.account = self._accounts.save(self.account, secret | {"tokens": value})
            return True


class Login:
    """For one server at one address."""

    def __init__(
        self, server: str, written: McpSettings, environment: Mapping[str, str], data_folder: Path, mask: Mask
    ) -> None:
        """Raises ToolError."""
        self._settings, self._environment = filled(written, environment), environment
        self._url = self._settings.url or ""
        # Two projects may give one name to different servers.
        name = f"mcp-{server.lower()}-{hashlib.sha256(self._url.encode()).hexdigest()[:12]}"
        shown = (written.url or "").partition("?")[0]
        self.store = TokenStore(Account(name=name, kind="mcp", url=shown), data_folder, mask)

    async def auth(self) -> sdk.UserAuth:
        """It sends and renews the tokens. Where a person would have to act, a request fails instead."""
        tokens = _tokens_in((await self.store.secret()).get("tokens"))
        return self._auth(tokens.authorization_server.issuer if tokens else "")

    async def sign_in(self, redirect: str, visit: Visit) -> None:
        """One that fails leaves the last one standing. Raises ToolError and the SDK's OAuthError."""
        try:
            scopes = (await self.store.secret()).get("scopes", ())
        except ToolError:  # Credentials that cannot be read are of no use to anybody.
            scopes = ()
            await self.store.remove()
        issuer = (await self._auth().discover()).authorization_server.issuer if self._settings.client_id else ""
        auth, session = self._auth(issuer, redirect), secrets.token_hex()
        try:
            request = await auth.start_authorization(session_id=session, additional_scopes=scopes)
        except sdk.PreRegistrationRequiredError:
            raise ToolError("it needs the `client_id` of a client that you have registered there") from None
        address = (await visit(request.url)).strip()
        code_in(address, "it")
        await auth.finish_authorization(address, session_id=session)

    async def sign_out(self) -> bool:
        """Forget the tokens. Returns whether the server revoked them too."""
        return await (await self.auth()).delete_tokens()

    def _auth(self, issuer: str = "", redirect: str | None = None) -> sdk.UserAuth:
        own, client = self._settings, None
        if issuer and own.client_id:
            client = sdk.RegisteredClient(
                issuer=issuer, client_id=own.client_id, client_secret=own.client_secret or None
            )
        if redirect and not own.callback_port:
            redirect += "{issuer_hash}"  # So that a code from one issuer is never taken to another.
        settings = sdk.ServerSettings(client=client, redirect_uri=redirect, allow_fixed_redirect_uri=True)
        http = partial(new_client, self._environment, CONNECT_SECONDS, library=httpx2)
        app = sdk.OAuthApp("Aries", store=self.store, server_settings={self._url: settings}, http_client_factory=http)
        return app.auth(self._url, user_id="local")


def _tokens_in(value: str | None) -> sdk.Tokens | None:
    try:
        return sdk.StoredTokens.model_validate_json(value).tokens if value else None
    except ValueError:  # The SDK, too, takes what it cannot read for no tokens.
        return None


def has_own_login(settings: McpSettings) -> bool:
    """OAuth's token would replace it."""
    return "authorization" in map(str.lower, settings.headers) or bool(httpx2.URL(settings.url or "").userinfo)
