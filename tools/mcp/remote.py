"""A server over HTTP."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from ..common.http import CONNECT_SECONDS, new_client
from ..common.streams import watch_body
from .settings import McpSettings
from .stdio import MAX_MESSAGE_BYTES


def client_for(
    settings: McpSettings,
    environment: Mapping[str, str],
    auth: httpx2.Auth | None,
    on_response: Callable[[httpx2.Response], None],
    on_excess: Callable[[], None],
) -> httpx2.AsyncClient:
    async def check_response(response: httpx2.Response) -> None:
        size = 0

        def count(chunk: bytes) -> None:
            nonlocal size
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                on_excess()
                raise ConnectionError("the message is too long")

        # A stream may go on for as long as the session does, and the SDK bounds its events.
        if not (response.is_success and "text/event-stream" in response.headers.get("content-type", "").lower()):
            watch_body(response, count)
        on_response(response)

    hooks = {"response": [check_response]}
    client: httpx2.AsyncClient = new_client(environment, CONNECT_SECONDS, library=httpx2, auth=auth, event_hooks=hooks)
    # Each request has a deadline of its own, and a stream may be silent for hours.
    client.timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    client.headers.update(settings.headers)
    return client


@asynccontextmanager
async def streams_over(client: httpx2.AsyncClient, settings: McpSettings) -> AsyncIterator[Any]:
    assert settings.url
    if settings.transport == "sse":
        lend: Any = lambda **_: nullcontext(client)  # noqa: E731
        transport = sse_client(settings.url, httpx_client_factory=lend, max_sse_event_size=MAX_MESSAGE_BYTES)
    else:
        transport = streamable_http_client(settings.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES)
    async with client, transport as streams:
        yield streams
