"""The five CalDAV requests that Aries needs. The caldav package would replace urllib3 for the whole environment."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import parse_http_list

import httpx
from lxml import etree  # type: ignore[import-untyped]

from ..accounts.account_store import Account
from ..accounts.rest import UnsureError, exchange, require_tls
from ..common.addresses import Target
from ..common.errors import ToolError
from ..common.http import refusal
from ..common.text import one_line
from ..contract import ToolContext
from ..daily.dates import Clock
from ..daily.settings import DailySettings
from .files import FileCalendar
from .model import CONFLICT

MAX_REDIRECTS = 5

_SCHEME = re.compile(r"[\w-]+(?:$|\s+[^\s=])")
_SPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _SPACES.items())
_PROPERTIES = (
    f"<d:propfind {_DECLARED}><d:prop><d:resourcetype/><d:displayname/><d:current-user-principal/>"
    "<c:calendar-home-set/><c:supported-calendar-component-set/><d:current-user-privilege-set/></d:prop></d:propfind>"
)
_QUERY = (
    f'<c:calendar-query {_DECLARED}><d:prop><c:calendar-data/></d:prop><c:filter><c:comp-filter name="VCALENDAR">'
    '<c:comp-filter name="VEVENT"><c:time-range start="{:%Y%m%dT%H%M%SZ}" end="{:%Y%m%dT%H%M%SZ}"/></c:comp-filter>'
    "</c:comp-filter></c:filter></c:calendar-query>"
)


class PasswordAuth(httpx.Auth):
    """Basic, until a host asks for Digest. The caller sees to it that the connection is private."""

    def __init__(self, service: str, user: str, password: str) -> None:
        self._service, self._credentials = service, (user, password)
        self._by_host: dict[bytes, httpx.Auth] = {}

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        known = self._by_host.get(request.url.netloc) or httpx.BasicAuth(*self._credentials)
        response = yield next(known.auth_flow(request))
        if response.status_code != 401:
            return
        challenges = list(_challenges(response))
        for challenge in challenges:
            if signed := self._answer(request, response, challenge):
                yield signed
                return
        if challenges and not any(challenge.lower().split()[0] == "basic" for challenge in challenges):
            asked = one_line(" or ".join(dict.fromkeys(map(_name_of, challenges))))
            raise ToolError(
                f"{self._service} asks for {asked} authentication, which Aries cannot give. "
                "It knows Basic, and Digest with MD5 or SHA-256."
            )

    def _answer(self, request: httpx.Request, response: httpx.Response, challenge: str) -> httpx.Request | None:
        """httpx reads only a header that begins with Digest, and only the first, so it is given one at a time."""
        digest = httpx.DigestAuth(*self._credentials)
        cookies = [("set-cookie", cookie) for cookie in response.headers.get_list("set-cookie")]
        alone = httpx.Response(401, headers=[("www-authenticate", challenge), *cookies], request=request)
        flow = digest.auth_flow(request)
        next(flow)
        try:
            signed = flow.send(alone)
        except (StopIteration, KeyError, ValueError, NotImplementedError, httpx.ProtocolError):
            return None
        self._by_host[request.url.netloc] = digest
        return signed


def _challenges(response: httpx.Response) -> Iterator[str]:
    """Commas separate both the challenges and the parameters of each."""
    parts: list[str] = []
    for part in filter(None, parse_http_list(response.headers.get("www-authenticate", ""))):
        if parts and _SCHEME.match(part):
            yield ", ".join(parts)
            parts = []
        parts.append(part)
    if parts:
        yield ", ".join(parts)


def _name_of(challenge: str) -> str:
    details = re.findall(r'\b(?:algorithm|qop)="?([\w-]+)', challenge)
    return challenge.split()[0] + (f" ({', '.join(details)})" if details else "")


class _NotDavError(ToolError):
    pass


@dataclass(frozen=True)
class Dav:
    """One account's CalDAV server."""

    context: ToolContext
    account: Account
    password: str

    @cached_property
    def _auth(self) -> PasswordAuth:
        return PasswordAuth(self.account.name, self.account.user, self.password)

    async def calendars(self, clock: Clock) -> list[FileCalendar]:
        """The account's address may be that of the server, the user, or one calendar."""
        url, own = await self._properties(self.account.url, 0)
        if not _texts(own, "//c:calendar"):
            for pointer in ("d:current-user-principal", "c:calendar-home-set"):
                if found := _texts(own, f"//{pointer}/d:href"):
                    url, own = await self._properties(urljoin(url, found[0]), 0)
            url, own = await self._properties(url, 1)
        notifies = "calendar-auto-schedule" in (await self.request("OPTIONS", url)).headers.get("dav", "")
        calendars = []
        for entry in own.xpath("//d:response[.//d:resourcetype/c:calendar]", namespaces=_SPACES):
            kinds, href = entry.xpath(".//c:comp/@name", namespaces=_SPACES), _texts(entry, "d:href")[0]
            rights = {etree.QName(each).localname for each in entry.xpath(".//d:privilege/*", namespaces=_SPACES)}
            title = next(filter(None, _texts(entry, ".//d:displayname")), unquote(href.rstrip("/").rpartition("/")[2]))
            files = _Collection(self, urljoin(url, href).rstrip("/") + "/")
            writable = not rights or bool(rights & {"all", "write", "write-content"})
            name = f"{self.account.name}/{one_line(title, 60)}"
            if not kinds or "VEVENT" in kinds:
                calendars.append(
                    FileCalendar(name, self.account.address, files, clock, writable=writable, notifies=notifies)
                )
        return calendars

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        pace = self.context.settings(DailySettings).calendar.per_minute
        for _ in range(MAX_REDIRECTS):
            self._check_own(url)
            response = await exchange(
                self.context, self.account.name, method, url, per_minute=pace, auth=self._auth, **options
            )
            if response.status_code == 401:
                raise ToolError(f"{self.account.name} refused the password. Run `aries auth caldav` again.")
            if not response.has_redirect_location:
                return response
            url = urljoin(url, response.headers["location"])
        raise ToolError(f"{self.account.name} redirects too often.")

    async def report(self, method: str, url: str, depth: int, body: str) -> tuple[str, Any]:
        headers = {"depth": str(depth), "content-type": "application/xml; charset=utf-8"}
        response = await self.request(method, url, headers=headers, content=body)
        try:
            if response.status_code == 207:
                parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
                return str(response.url), etree.fromstring(response.content, parser)
        except etree.XMLSyntaxError:
            raise ToolError(f"{self.account.name} sent XML that cannot be read.") from None
        raise _NotDavError(f"{refusal(self.account.name, response)} Its address may not be CalDAV's.")

    async def _properties(self, url: str, depth: int) -> tuple[str, Any]:
        try:
            return await self.report("PROPFIND", url, depth, _PROPERTIES)
        except _NotDavError:
            if urlsplit(url).path.strip("/"):
                raise
        return await self.report("PROPFIND", urljoin(url, "/.well-known/caldav"), depth, _PROPERTIES)

    def _check_own(self, url: str) -> None:
        """The password goes only to the account's host, or below it, or as iCloud needs to one like `p7-caldav.…`."""
        own, target = Target.of(self.account.url), require_tls(url)
        related = own.plain_reach is None and own.host.count(".") > 1 and target.host.endswith(f"-{own.host}")
        if target.host != own.host and not related and not target.host.endswith(f".{own.host}"):
            raise ToolError(f"{self.account.name} points to {target.site}. If you trust that, connect it instead.")


@dataclass(frozen=True)
class _Collection:
    dav: Dav
    url: str

    async def all_near(self, start: datetime, end: datetime) -> dict[str, bytes]:
        # A server does not know the user's zone, in which all-day events begin.
        span = (start.astimezone(UTC) - timedelta(1), end.astimezone(UTC) + timedelta(1))
        _, answer = await self.dav.report("REPORT", self.url, 1, _QUERY.format(*span))
        return {
            unquote(_texts(entry, "d:href")[0].rpartition("/")[2]): data[0].encode()
            for entry in answer.xpath("//d:response", namespaces=_SPACES)
            if (data := list(filter(None, _texts(entry, ".//c:calendar-data"))))
        }

    async def read(self, key: str) -> tuple[bytes, str] | None:
        # Packing makes some servers weaken or alter the version.
        response = await self.dav.request("GET", self._url_of(key), headers={"accept-encoding": "identity"})
        if response.status_code in (404, 410):
            return None
        if not response.is_success:
            raise refusal(self.dav.account.name, response)
        if not (version := response.headers.get("etag")):
            raise ToolError(f"{self.dav.account.name} gives no ETag, so a change could overwrite somebody else's.")
        return response.content, version

    async def write(self, key: str, data: bytes | None, version: str) -> None:
        headers = {"if-match": version} if version else {"if-none-match": "*"}
        headers["content-type"] = "text/calendar; charset=utf-8"
        try:
            response = await self.dav.request(
                "DELETE" if data is None else "PUT", self._url_of(key), headers=headers, content=data, repeatable=False
            )
        except UnsureError as error:
            raise UnsureError(f"{error} Whether the change was saved is unknown: list the events first.") from None
        if response.status_code == 412:
            raise ToolError(CONFLICT)
        if not response.is_success:
            raise refusal(self.dav.account.name, response)

    def _url_of(self, key: str) -> str:
        return self.url + quote(key, safe="@")


def _texts(element: Any, path: str) -> list[str]:
    return [(each.text or "").strip() for each in element.xpath(path, namespaces=_SPACES)]
