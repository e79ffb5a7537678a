"""How a request leaves this machine: through which proxy, and trusting which certificates."""

import asyncio
import re
import ssl
import sys
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import httpx
from socksio import SOCKSError

from .addresses import Target
from .errors import ToolError

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


class NetworkSetupError(ToolError):
    """A proxy or a certificate stands in the way, and would do so again. Nothing was sent."""


class Transport(httpx.AsyncBaseTransport):
    """Chooses the way for each request, since a redirect or a sign-in may lead to a host that needs another.

    `library` is httpx, or httpx2 for the SDKs that are built on that. A `unix_socket` takes all direct requests.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        library: ModuleType = httpx,
        *,
        direct: bool = False,
        unix_socket: str | None = None,
    ) -> None:
        self._environment, self._library, self._direct = environment, library, direct
        self._unix_socket = unix_socket
        self._pools: dict[tuple[str | None, bool], Any] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        target = Target(url.scheme, url.host, _port(url), "/")
        # On macOS this may look a name up.
        proxy = None if self._direct else await asyncio.to_thread(proxy_for, target, self._environment)
        if (way := (proxy, url.scheme == "https")) not in self._pools:
            self._pools.setdefault(way, await asyncio.to_thread(self._new_pool, *way))
        try:
            response: httpx.Response = await self._pools[way].handle_async_request(request)
        except (
            self._library.ConnectError,
            self._library.ConnectTimeout,
            self._library.ProxyError,
            SOCKSError,
        ) as error:
            raise self._explained(error, request, proxy) from None
        if proxy and response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            await response.aclose()
            raise _wants_login(proxy)
        return response

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _new_pool(self, proxy: str | None, encrypted: bool) -> Any:
        # Plain HTTP needs no certificates: a context that trusts nobody is quick, and cannot fail to load.
        trust = certificates(self._environment) if encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not proxy:
            return self._library.AsyncHTTPTransport(verify=trust, uds=self._unix_socket)
        try:
            trust_for_proxy = certificates(self._environment) if proxy.startswith("https:") else None
            through = self._library.Proxy(proxy, ssl_context=trust_for_proxy)
        except (ValueError, self._library.InvalidURL):
            kinds = ", ".join(f"{scheme}://" for scheme in _PROXY_SCHEMES)
            message = f"The proxy in the environment cannot be used. It must be an address with one of {kinds}."
            raise NetworkSetupError(message) from None
        return self._library.AsyncHTTPTransport(verify=trust, proxy=through)

    def _explained(self, error: Exception, request: httpx.Request, proxy: str | None) -> Exception:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return NetworkSetupError(
                f"The certificate of {request.headers['host']} cannot be trusted ({cause.verify_message.rstrip('.')}). "
                "If its authority is your own or your company's, add that to the system or name it in SSL_CERT_FILE."
            )
        if not proxy or cause:
            return error
        if isinstance(error, self._library.ProxyError) and str(error).startswith(("407", "Invalid username")):
            return _wants_login(proxy)
        trouble = "does not answer" if isinstance(error, self._library.ConnectError) else "made no connection"
        failure: Exception = self._library.ProxyError(f"the proxy {_address(proxy)} {trouble}", request=request)
        return failure


def proxy_for(target: Target, environment: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return (environment.get(name) or environment.get(name.upper(), "")).strip()

    proxy = variable(f"{target.scheme}_proxy") or variable("all_proxy")
    if sys.platform == "darwin" and not proxy and not urllib.request.proxy_bypass(target.host):
        proxy = urllib.request.getproxies().get(target.scheme, "")  # That of the system's settings.
    if not proxy or target.plain_reach:
        return None
    exempt = {"no": re.sub(r"\w+://|\*(?=\.)", "", variable("no_proxy"))}
    is_named = urllib.request.proxy_bypass_environment(f"{target.host}:{target.port}", exempt)  # type: ignore[attr-defined]
    if is_named or _is_in_a_network(target.host, exempt["no"]):
        return None
    scheme, address = proxy.split("://", 1) if "://" in proxy else ("http", proxy)
    # GNOME writes `socks://` for version 5.
    return f"socks5://{address}" if scheme.lower() == "socks" else f"{scheme.lower()}://{address}"


def _is_in_a_network(host: str, listed: str) -> bool:
    for entry in (each.strip() for each in listed.split(",") if "/" in each):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
    return False


def certificates(environment: Mapping[str, str]) -> ssl.SSLContext:
    """Those that the environment names, or else the system's and Mozilla's. It blocks."""
    return _certificates(environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None)


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        if file or folder:
            return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise NetworkSetupError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error.strerror}.") from None
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    return context


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _address(proxy: str) -> str:
    """Without its password."""
    return urlsplit(proxy).netloc.rpartition("@")[2]


def _wants_login(proxy: str) -> NetworkSetupError:
    remedy = "Put them in its variable, as in http://NAME:PASSWORD@HOST:PORT"
    return NetworkSetupError(f"The proxy {_address(proxy)} wants a name and a password that it knows. {remedy}.")
