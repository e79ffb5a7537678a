"""Google's OAuth for installed apps, and calls to its APIs with a token that is renewed when it expires.

Authlib's client would renew tokens on connections of its own, past the pacing in `rest.py`.
"""

import asyncio
import base64
import hashlib
import json
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import httpx

from ..common.errors import ToolError
from ..common.http import refusal
from ..common.text import one_line
from ..contract import ToolContext
from .account_store import Account, AccountStore
from .oauth import code_in
from .rest import exchange, require_tls

Json = dict[str, Any]

GMAIL_API = "https://gmail.googleapis.com/gmail/v1/users/me/"
CALENDAR_API = "https://www.googleapis.com/calendar/v3/"
MAIL_SCOPES = ("https://www.googleapis.com/auth/gmail.modify",)
CALENDAR_SCOPES = tuple(
    f"https://www.googleapis.com/auth/calendar.{name}" for name in ("events", "calendarlist.readonly", "freebusy")
)
SEVEN_DAYS = (
    "While your Google app's publishing status is Testing, Google ends its access after seven days. "
    "Setting the status to In production stops that, and needs no verification for your own use."
)
MAX_PAGES = 200


class GoneError(ToolError):
    """The thing is not there, or no longer."""


class EditConflictError(ToolError):
    """Somebody else has changed it, or it exists already."""


_ERRORS: dict[int, type[ToolError]] = {404: GoneError, 410: GoneError, 409: EditConflictError, 412: EditConflictError}


@dataclass(frozen=True)
class SignIn:
    """One authorisation, with PKCE."""

    client: Json
    redirect: str
    scopes: tuple[str, ...]
    state: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(64))

    @staticmethod
    def read_client(text: str) -> Json:
        try:
            client = json.loads(text)["installed"]
            found = {name: str(client[name]) for name in ("client_id", "client_secret", "auth_uri", "token_uri")}
        except (ValueError, LookupError, TypeError):
            raise ToolError("That is not the JSON file of a Google OAuth client of the type Desktop app.") from None
        for name in ("auth_uri", "token_uri"):
            require_tls(found[name])
        return found

    @property
    def url(self) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).rstrip(b"=").decode()
        query = {
            "response_type": "code",
            "client_id": self.client["client_id"],
            "redirect_uri": self.redirect,
            "scope": " ".join(self.scopes),
            "state": self.state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            # Without these Google issues no token that lasts.
            "access_type": "offline",
            "prompt": "consent",
        }
        return f"{self.client['auth_uri']}?{urlencode(query)}"

    async def finish(self, context: ToolContext, address: str) -> tuple[Json, tuple[str, ...]]:
        """The secret to keep, and the scopes that were really granted."""
        code = code_in(address, "Google")
        secret = {name: self.client[name] for name in ("client_id", "client_secret")}
        grant = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.redirect}
        tokens = await _tokens(context, self.client["token_uri"], secret | grant | {"grant_type": "authorization_code"})
        if not tokens.get("refresh_token"):
            raise ToolError("Google gave no lasting token. Remove the app's access in your Google account, and retry.")
        return secret | {"refresh_token": tokens["refresh_token"]}, tuple(str(tokens.get("scope", "")).split())


class _Access:
    """Each account's current token, and when it expires.

    Authlib's client would renew tokens on connections of its own, past the pacing in `rest.py`.
    """

    def __init__(self) -> None:
        self.tokens: dict[Account, tuple[str, float]] = {}
        self.renewing = asyncio.Lock()


@dataclass(frozen=True)
class Api:
    """One of Google's APIs, as one account calls it."""

    context: ToolContext
    account: Account
    label: str
    root: str
    per_minute: float
    # Given while the account is not saved yet.
    secret: Json | None = None

    async def call(self, method: str, path: str, *, etag: str = "", **options: Any) -> Json:
        """`options` are those of `exchange`."""
        service, token = f"{self.label} ({self.account.name})", ""
        for _ in range(2):  # A refused token means that nothing was done, so even a send may go again.
            token = await self._token(unlike=token)
            headers = {"authorization": f"Bearer {token}"} | ({"if-match": etag} if etag else {})
            options |= {"per_minute": self.per_minute, "is_throttled": _is_throttled, "headers": headers}
            response = await exchange(self.context, service, method, self.root + path, **options)
            if response.status_code != 401:
                break
        if response.is_success:
            return _json(response)
        error = _json(response).get("error")
        said = one_line(str(error.get("message", "")), 300) if isinstance(error, dict) else ""
        raise _ERRORS.get(response.status_code, ToolError)(f"{refusal(service, response)} {said}".strip())

    async def pages(self, path: str, key: str, params: Json, **options: Any) -> AsyncIterator[Json]:
        """Each item. A page can be empty with more to come."""
        for _ in range(MAX_PAGES):
            page = await self.call("GET", path, params=params, **options)
            for item in page.get(key, ()):
                yield item
            if not page.get("nextPageToken"):
                return
            params = params | {"pageToken": page["nextPageToken"]}
        raise ToolError(f"{self.label} has more than {MAX_PAGES} pages of that. Ask for less.")

    async def _token(self, unlike: str) -> str:
        access, store = self.context.shared(_Access), AccountStore(self.context.data_folder)
        async with access.renewing:
            token, expires = access.tokens.get(self.account, ("", 0))
            if token != unlike and time.time() < expires:
                return token
            secret = self.secret or await asyncio.to_thread(store.secret, self.account)
            tokens = await _tokens(self.context, self.account.url, secret | {"grant_type": "refresh_token"})
            if (new := tokens.get("refresh_token")) and new != secret["refresh_token"]:
                secret["refresh_token"] = new
                if not self.secret:
                    await asyncio.to_thread(store.save, self.account, secret)
            access.tokens[self.account] = tokens["access_token"], time.time() + int(tokens.get("expires_in", 0)) - 60
            return str(tokens["access_token"])


async def _tokens(context: ToolContext, url: str, form: Json) -> Json:
    response = await exchange(context, "Google's sign-in", "POST", url, per_minute=600, data=form)
    if (answer := _json(response)).get("access_token"):
        return answer
    if answer.get("error") == "invalid_grant":
        raise ToolError(f"Google's access has expired or was taken back. Run `aries auth google` again. {SEVEN_DAYS}")
    raise ToolError(f"{refusal('Google', response)} {one_line(str(answer.get('error', '')))}".strip())


def _is_throttled(response: httpx.Response) -> bool:
    return response.status_code == 403 and "ratelimitexceeded" in response.text.lower()


def _json(response: httpx.Response) -> Json:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        return {}
