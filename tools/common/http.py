"""The one place that builds HTTP clients; and for tools, bounded bodies and failures in plain words."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import httpx

from .errors import ToolError
from .retry import TRANSIENT_STATUSES, TransientError, retry_after
from .transport import Transport

CONNECT_SECONDS = 10
USER_AGENT = "Mozilla/5.0 (compatible; aries-agent)"


def new_client(
    environment: Mapping[str, str],
    timeout: float | None,
    *,
    library: ModuleType = httpx,
    direct: bool = False,
    unix_socket: str | None = None,
    headers: Mapping[str, str] | None = None,
    **options: Any,
) -> Any:
    """An `AsyncClient` of `library`, with the user's certificates and, unless it is `direct`, the user's proxy.

    Other `options` are the client's own. By default it follows no redirect.
    """
    # Other encodings can unfold to any size within one chunk.
    all_headers = library.Headers({"user-agent": USER_AGENT, "accept-encoding": "gzip"})
    all_headers.update(headers)
    options.setdefault("transport", Transport(environment, library, direct=direct, unix_socket=unix_socket))
    waits = library.Timeout(timeout, connect=min(timeout or CONNECT_SECONDS, CONNECT_SECONDS))
    return library.AsyncClient(headers=all_headers, timeout=waits, trust_env=False, **options)


@contextmanager
def explained(service: str) -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError:
        raise ToolError(f"Cannot connect to {service}.") from None
    except httpx.ProxyError as error:
        raise ToolError(f"Cannot connect to {service}: {error}.") from None
    except (httpx.TimeoutException, TimeoutError):
        raise ToolError(f"{service} did not answer in time.") from None
    except httpx.DecodingError:
        raise ToolError(f"{service} sent a body that cannot be unpacked.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TransientError(f"The exchange with {service} broke off ({type(error).__name__}).") from None


def refusal(service: str, response: httpx.Response) -> ToolError:
    """Without the server's own words, which nobody would know to distrust in an error."""
    status = response.status_code
    message = f"{service} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + "."
    if status in TRANSIENT_STATUSES:
        return TransientError(message, retry_after(response.headers))
    return ToolError(message)


async def chunks_of(response: httpx.Response, limit: int, too_large: str) -> AsyncIterator[bytes]:
    if response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip", "deflate", "none", "utf-8"):
        raise ToolError("The server packed its answer in a way that was not asked for.")
    if announced_size(response) > limit:
        raise ToolError(too_large)
    size = 0
    async for chunk in response.aiter_bytes():
        if (size := size + len(chunk)) > limit:
            raise ToolError(too_large)
        yield chunk


async def body_of(response: httpx.Response, limit: int, too_large: str) -> bytes:
    return b"".join([chunk async for chunk in chunks_of(response, limit, too_large)])


def announced_size(response: httpx.Response) -> int:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0
