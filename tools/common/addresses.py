"""Web addresses: which site one names, and how far from this machine that is."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import quote, urlsplit

from .errors import ToolError
from .text import one_line

MAX_URL_CHARACTERS = 8000

_PORTS = {"http": 80, "https": 443}
# Clouds' metadata services that are not link-local.
_METADATA = ("100.100.100.200", "fd00:ec2::254")
_NAT64 = "64:ff9b::/96"


class Reach(IntEnum):
    """How far from this machine an address is."""

    PUBLIC = 0
    # This machine, or its own network.
    PRIVATE = 1
    # Link-local, where a cloud hands out its machines' credentials.
    FORBIDDEN = 2


@dataclass(frozen=True)
class Target:
    """An address in one spelling. A request is built from this, so it goes where the gate thought that it would."""

    scheme: str
    host: str
    port: int
    path: str

    @classmethod
    def of(cls, url: str) -> "Target":
        """Raises ToolError for anything but http and https. With neither, https is meant, or http on this network."""
        if len(url := url.strip()) > MAX_URL_CHARACTERS:
            raise ToolError(f"The address is longer than the limit of {MAX_URL_CHARACTERS:,} characters.")
        bare = not re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))", url)
        try:
            parts = urlsplit(f"//{url}" if bare else url)
            host, port = _spelt(parts.hostname or ""), parts.port
            path = quote(parts.path or "/", safe="/%:@!$&'()*+,;=~")
            path += f"?{quote(parts.query, safe='/%:@!$&()*+,;=~?[]')}" if parts.query else ""
        except ValueError:
            host = ""
        if not host or not (bare or parts.scheme in _PORTS) or port == 0:
            raise ToolError(f"{one_line(url)!r} is not a web address. It must start with http:// or https://.")
        if "@" in parts.netloc:
            raise ToolError("An address must not hold a user name or a password.")
        scheme = parts.scheme or ("http" if _plain_reach(host) else "https")
        return cls(scheme, host, port or _PORTS[scheme], path)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def site(self) -> str:
        return self.authority.removeprefix("www.") if self.host.count(".") > 1 else self.authority

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    @property
    def plain_reach(self) -> Reach | None:
        """None for a name that has to be looked up."""
        return _plain_reach(self.host)

    @property
    def is_loopback(self) -> bool:
        """Whether it names this machine, as `0.0.0.0` does too."""
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.rpartition(".")[2] == "localhost"
        return address.is_loopback or address.is_unspecified


@dataclass(frozen=True)
class Route:
    """Where to connect for a target that may be opened. With no addresses, its name could not be looked up."""

    target: Target
    addresses: tuple[str, ...]
    reach: Reach
    # It leads to a server in the session's sandbox, and so has no address on the host.
    inside: bool = False


class RedirectError(ToolError):
    """A redirect that may not be followed."""

    def __init__(self, site: str, address: str, why: ToolError) -> None:
        super().__init__(f"{site} redirects to the address above. {why}")
        self.site, self.address = site, address


def route_to(target: Target) -> Route:
    """It blocks. Raises ToolError if any address of the name is forbidden."""
    addresses = () if target.plain_reach is Reach.FORBIDDEN else look_up(target.host)
    reach = max(target.plain_reach or Reach.PUBLIC, reach_of(addresses))
    if reach is Reach.FORBIDDEN:
        raise forbidden(target)
    return Route(target, addresses, reach)


def forbidden(target: Target) -> ToolError:
    return ToolError(f"{target.host} is a link-local, multicast or cloud metadata address, which Aries never opens.")


def look_up(host: str) -> tuple[str, ...]:
    try:
        found = socket.getaddrinfo("localhost" if host.endswith(".localhost") else host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return ()
    return tuple(dict.fromkeys(str(entry[4][0]) for entry in found))


def reach_of(addresses: Iterable[str]) -> Reach:
    return max(map(_reach, addresses), default=Reach.PUBLIC)


def targets_in(text: str, *, loosely: bool = False) -> list[Target]:
    """The addresses that are written out in `text`. Loosely, also `www.…` and those like `example.org/page`."""
    bare = r"|(?<![\w@./-])(?:www\.|(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|io|dev|edu|gov)(?=/))" * loosely
    pattern = rf"(?:https?://{bare})[^\s<>\"'`\u3001\u3002\uff00-\uff1f]+"
    found = []
    for url in re.findall(pattern, text, re.IGNORECASE)[:200]:
        url = url.partition("](")[0].rstrip(".,;:!?*”\u2019")
        while url[-1] in ")]}" and url.count(url[-1]) > url.count("([{"[")]}".index(url[-1])]):
            url = url[:-1].rstrip(".,;:!?*")
        if target := target_or_none(url):
            found.append(target)
    return list(dict.fromkeys(found))


def target_or_none(url: str) -> Target | None:
    try:
        return Target.of(url)
    except ToolError:
        return None


def page_of(url: str) -> str:
    """The same for every way of writing one page's address."""
    return f"{target.site}{target.path}".rstrip("/") if (target := target_or_none(url)) else url


def _spelt(host: str) -> str:
    """In ASCII. A number, however it is written (`127.1`, `0x7f000001`), in its usual form. Raises ValueError."""
    if ":" in host:
        return str(ipaddress.IPv6Address(host.partition("%")[0]))
    host = host.encode("idna").decode().lower().rstrip(".")
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", host):
        raise ValueError(host)
    try:
        return socket.inet_ntoa(socket.inet_aton(host))
    except OSError:
        return host


def _plain_reach(host: str) -> Reach | None:
    try:
        return _reach(host)
    except ValueError:
        if host == "metadata.google.internal":
            return Reach.FORBIDDEN
        return Reach.PRIVATE if host.rpartition(".")[2] == "localhost" else None


def _reach(text: str) -> Reach:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in ipaddress.ip_network(_NAT64) else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_link_local or address.is_multicast or str(address) in _METADATA:
        return Reach.FORBIDDEN
    return Reach.PUBLIC if address.is_global else Reach.PRIVATE
