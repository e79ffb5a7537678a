"""HTTP for tools: the user's proxy and certificates, bounded bodies, and failures in plain words."""

import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from .addresses import Target
from .contract import ToolError
from .pacing import PASSING_STATUSES, PassingError, retry_after
from .text import one_line

CONNECT_SECONDS = 10
USER_AGENT = "Mozilla/5.0 (compatible; aries-agent)"


def new_client(environment: Mapping[str, str], timeout: float, proxy: str | None) -> httpx.AsyncClient:
    """It blocks. The client follows no redirect."""
    try:
        return httpx.AsyncClient(
            # Other encodings can unfold to any size within one chunk.
            headers={"user-agent": USER_AGENT, "accept-encoding": "gzip"},
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            verify=certificates(environment),
            proxy=proxy,
            trust_env=False,
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        raise ToolError("The proxy in the environment cannot be used. It must be an http:// address.") from None


def certificates(environment: Mapping[str, str]) -> ssl.SSLContext:
    """It blocks."""
    return _certificates(environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None)


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        if file or folder:
            return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise ToolError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error.strerror}.") from None
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def proxy_for(target: Target, environment: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return environment.get(name) or environment.get(name.upper(), "")

    proxy = variable(f"{target.scheme}_proxy") or variable("all_proxy")
    if not proxy or target.plain_reach or proxy_bypass_environment(target.authority, {"no": variable("no_proxy")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@contextmanager
def explained(service: str) -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise ToolError(f"The certificate of {service} cannot be trusted: {one_line(str(error), 200)}") from None
        raise ToolError(f"Cannot connect to {service}.") from None
    except (httpx.TimeoutException, TimeoutError):
        raise ToolError(f"{service} did not answer in time.") from None
    except httpx.DecodingError:
        raise ToolError(f"{service} sent a body that cannot be unpacked.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PassingError(f"The exchange with {service} broke off ({type(error).__name__}).") from None


def refusal(service: str, response: httpx.Response) -> ToolError:
    """Without the server's own words, which nobody would know to distrust in an error."""
    status = response.status_code
    message = f"{service} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + "."
    if status in PASSING_STATUSES:
        return PassingError(message, retry_after(response.headers.get("retry-after", "")))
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
