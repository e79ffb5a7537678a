"""JSON over HTTP for the providers that have no SDK, with every failure turned into a ProviderError."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from types import ModuleType
from typing import Any

import httpx

from ...tools.common.http import new_client
from ...tools.common.transport import NetworkSetupError
from ..messages import Json
from . import failures, limits
from .base import ResponseHook
from .endpoint import Endpoint

# A download's progress: what is being done, and how many bytes of how many have come.
Report = Callable[[str, int, int], None]


class HttpConnection:
    def __init__(self, endpoint: Endpoint, model: str, timeout: float, on_response: ResponseHook | None = None) -> None:
        self._endpoint, self._model, self._timeout = endpoint, model, timeout
        headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        if endpoint.local:  # llama.cpp offers to keep a connection, then closes it after a stream.
            headers["connection"] = "close"
        self._client: httpx.AsyncClient = client_for(
            endpoint, timeout, on_response, base_url=endpoint.base_url, headers=headers
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def fetch(self, path: str, body: Json | None = None) -> Json:
        """A whole JSON object: by POST with a body, else by GET."""
        with self._translated():
            async with asyncio.timeout(self._timeout):  # A trickle is never silent.
                response = await self._client.request("GET" if body is None else "POST", path, json=body)
            await self._check(response)
            return dict(response.json())

    @asynccontextmanager
    async def stream(self, path: str, body: Json) -> AsyncIterator[httpx.Response]:
        with self._translated():
            async with self._client.stream("POST", path, json=body) as response:
                await self._check(response)
                yield response

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        try:
            body = response.json()
        except ValueError:
            body = response.text
        error = failures.refusal(self._endpoint, self._model, response.status_code, body, response.headers)
        if self._endpoint.protocol == "ollama" and response.status_code == 404 and isinstance(body, dict):
            raise failures.NotPulledError(error.kind, str(error))
        raise error

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (NetworkSetupError, httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise failures.unreachable(self._endpoint, error, by_proxy=isinstance(error, httpx.ProxyError)) from None
        except (httpx.TimeoutException, TimeoutError):
            raise failures.silent(self._endpoint, self._timeout) from None
        except (httpx.HTTPError, *failures.MALFORMED) as error:
            raise failures.broken(self._endpoint, error) from None


def client_for(
    endpoint: Endpoint, timeout: float, on_response: ResponseHook | None, library: ModuleType = httpx, **options: Any
) -> Any:
    hooks = [limits.response_hook(endpoint.name), *filter(None, [on_response])]
    try:
        # A proxy would carry a local conversation off the machine.
        options |= {"library": library, "direct": endpoint.local, "event_hooks": {"response": hooks}}
        return new_client(endpoint.environment, timeout, **options)
    except library.InvalidURL as error:
        raise failures.unusable(endpoint, error) from None


async def lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Split at line feeds only: httpx also splits at U+2028, which JSON may hold inside a string."""
    pending = bytearray()
    async for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *whole, pending = pending.split(b"\n")
            for line in whole:
                yield line.decode(errors="replace").rstrip("\r")
    if pending:
        yield pending.decode(errors="replace").rstrip("\r")


async def server_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[Any]:
    """The JSON of each server-sent event, and None for `[DONE]`."""
    data: list[str] = []

    def event() -> Any:
        text = "\n".join(data).strip()
        data.clear()
        return None if text == "[DONE]" else json.loads(text or "{}")

    async for line in lines(chunks):
        if line.startswith("data:"):
            data.append(line[5:])
        elif not line and data:
            yield event()
    if data:
        yield event()
