"""Requests to a server that the user has set up, at its pace and over connections that are kept."""

import asyncio
from collections.abc import Callable
from typing import Any

import httpx

from ..common.addresses import Target
from ..common.errors import ToolError
from ..common.http import body_of, explained, new_client, refusal
from ..common.retry import TRANSIENT_STATUSES, Pacer, TransientError
from ..contract import ToolContext
from .account_store import is_loopback

MAX_BYTES = 100_000_000
TIMEOUT_SECONDS = 60


class UnsureError(ToolError):
    """The request left, and no answer said whether it took effect."""


class _Kept:
    client: httpx.AsyncClient | None = None


def require_tls(url: str) -> Target:
    target = Target.of(url)
    if target.scheme != "https" and not is_loopback(target.host):
        raise ToolError(f"{target.site} must be reached by https, or the password would travel in the clear.")
    return target


async def exchange(
    context: ToolContext,
    service: str,
    method: str,
    url: str,
    *,
    per_minute: float,
    cost: float = 1,
    repeatable: bool = True,
    is_throttled: Callable[[httpx.Response], bool] = lambda _: False,
    **request: Any,
) -> httpx.Response:
    """The whole response, unless it is a transient failure. What is not `repeatable` is sent once, whatever happens."""
    client = _client(context)

    async def attempt() -> httpx.Response:
        with explained(service):
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS * 2), client.stream(method, url, **request) as streamed:
                    body = await body_of(streamed, MAX_BYTES, f"{service} sent more than {MAX_BYTES // 10**6} MB.")
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
                raise
            except (httpx.HTTPError, TimeoutError):
                if repeatable:
                    raise
                raise UnsureError(f"{service} did not answer.") from None
        headers = {name: value for name, value in streamed.headers.items() if name != "content-encoding"}
        response = httpx.Response(streamed.status_code, headers=headers, content=body, request=streamed.request)
        if response.is_server_error and not repeatable:
            raise UnsureError(str(refusal(service, response)))
        if response.status_code in TRANSIENT_STATUSES:
            raise refusal(service, response)
        if is_throttled(response):
            raise TransientError(f"{service} is at its rate limit.")
        return response

    return await context.shared(Pacer).call(
        service,
        attempt,
        per_minute=per_minute,
        burst=max(per_minute / 4, 1),
        cost=cost,
        attempts=3 if repeatable else 1,
    )


def _client(context: ToolContext) -> httpx.AsyncClient:
    kept = context.shared(_Kept)
    if kept.client is None:
        kept.client = client = new_client(context.environment, TIMEOUT_SECONDS)

        async def close_with_host() -> None:
            try:
                await asyncio.Event().wait()
            finally:
                await client.aclose()

        context.keep_running(close_with_host())
    return kept.client
