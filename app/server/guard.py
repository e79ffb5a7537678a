"""What every request passes first: its host, its token, the rate, and only then its body."""

import asyncio
import hashlib
import hmac
import math
import re
import time
from collections import deque
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .failures import RefusedError, response_to

HEALTH = "/health"
MAX_BODY_BYTES = 1_000_000
BODY_SECONDS = 30
DISCARD_SECONDS = 5

_FOR_PEERS = ("/a2a", "/.well-known/agent-card.json")
# On any port, since a tunnel's end has one of its own.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


class Rate:
    """At most so many requests in any minute. One that is refused does not count."""

    def __init__(self, per_minute: int) -> None:
        self._limit, self._times = per_minute, deque[float]()

    def count(self) -> None:
        now = time.monotonic()
        while self._times and self._times[0] <= now - 60:
            self._times.popleft()
        if len(self._times) >= self._limit:
            wait = math.ceil(self._times[0] + 60 - now)
            message = f"That is over the limit of {self._limit:,} requests a minute. Try again in {wait} s."
            raise RefusedError("rate_limited", message, {"Retry-After": str(wait)})
        self._times.append(now)


class Guard:
    def __init__(self, app: ASGIApp, token: str, per_minute: int) -> None:
        self._app, self._token, self._peer_token = app, _digest(token), _digest(peer_token(token))
        # Apart, so that nobody without the token can use up the user's share, or a monitor's.
        self._user, self._strangers, self._monitors, self._peers = (Rate(per_minute) for _ in range(4))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_on(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            if self._admit(scope):
                receive = _replaying(await _body(Request(scope, receive)), receive)
                # No route takes anything else, and `curl -d` calls it a form.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
            await self._app(scope, receive, send_on)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = response_to(error)
            if not started:
                await response(scope, receive, send_on)

    def _admit(self, scope: Scope) -> bool:
        """Returns whether the caller has a token."""
        headers = Headers(scope=scope)
        # A web page can reach loopback from the user's browser, under a name of its own.
        if not _LOOPBACK.fullmatch(headers.get("host", "")):
            raise RefusedError("wrong_host", "Aries answers only to a loopback name. Send `Host: localhost`.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if hmac.compare_digest(_digest(given.strip()), self._token) and scheme.lower() == "bearer":
            self._user.count()
            return True
        if hmac.compare_digest(_digest(given.strip()), self._peer_token) and scope["path"] in _FOR_PEERS:
            self._peers.count()
            return True
        if scope["path"] == HEALTH and scope["method"] in ("GET", "HEAD"):
            self._monitors.count()
            return False
        self._strangers.count()
        message = "The token is missing or wrong. Send the server's as `Authorization: Bearer TOKEN`."
        raise RefusedError("unauthorized", message, {"WWW-Authenticate": "Bearer"})


def peer_token(token: str) -> str:
    """It opens only A2A, so that a peer cannot approve its own task."""
    return hmac.new(token.encode(), b"peers", hashlib.sha256).hexdigest()[:32]


def _digest(token: str) -> bytes:
    """Of one length, so that comparing does not give away the token's."""
    return hashlib.sha256(token.encode()).digest()


async def _body(request: Request) -> bytes:
    too_large = RefusedError("too_large", f"The body is over the limit of {MAX_BODY_BYTES:,} bytes. Send less.")
    if "expect" in request.headers and int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body, chunks = bytearray(), request.stream()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while len(body) <= MAX_BODY_BYTES:
                if (chunk := await anext(chunks, None)) is None:
                    return bytes(body)
                body += chunk
    except TimeoutError:
        message = f"The body did not arrive within {BODY_SECONDS} s. Send it again."
        raise RefusedError("too_slow", message, {"Connection": "close"}) from None
    # A client that is cut off while it sends never reads why.
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_SECONDS):
            async for _ in chunks:
                pass
    too_large.headers = {"Connection": "close"}
    raise too_large


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
