"""Signing a CalDAV request in the way that its server asks for."""

import re
from collections.abc import Generator, Iterator
from urllib.request import parse_http_list

import httpx

from ..common.errors import ToolError
from ..common.text import one_line

_SCHEME = re.compile(r"[\w-]+(?:$|\s+[^\s=])")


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
