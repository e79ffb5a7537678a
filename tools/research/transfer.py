"""A GET that goes only where the gate lets it, at every redirect."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import TypeVar
from urllib.parse import urljoin

import httpx

from ..common.addresses import Reach, Route, Target
from ..common.errors import ToolError
from ..common.http import explained, new_client, refusal
from ..common.pacing import Pacer
from ..common.transport import proxy_for
from ..contract import ToolContext
from .document_cache import DetourError
from .settings import ResearchSettings

T = TypeVar("T")

MAX_REDIRECTS = 10
BURST = 20


async def get(
    context: ToolContext, url: str, read: Callable[[Target, httpx.Response], Awaitable[T]], *, packed: bool = True
) -> T:
    """What `read` makes of the successful response, which it is given with the address that it came from."""
    # Some sites redirect for ever unless they get their cookie back. None outlives the call.
    settings, cookies = context.settings(ResearchSettings).web, httpx.Cookies()

    async def attempt(route: Route) -> tuple[str, list[T]]:
        target = route.target
        proxy = proxy_for(target, context.environment) if route.reach is Reach.PUBLIC else None
        async with new_client(context.environment, settings.timeout, direct=not proxy) as client:
            client.headers.update({} if packed else {"accept-encoding": "identity"})
            with explained(target.site):
                sending = _send(client, route, cookies, proxied=bool(proxy))
                async with aclosing(await asyncio.wait_for(sending, settings.timeout * 2)) as response:
                    if response.has_redirect_location:
                        return response.headers["location"], []
                    if not response.is_success:
                        raise refusal(target.site, response)
                    return "", [await read(target, response)]

    route = await context.admit(url)
    for _ in range(MAX_REDIRECTS + 1):
        location, found = await context.shared(Pacer).call(
            route.target.site, partial(attempt, route), per_minute=settings.per_minute, burst=BURST
        )
        if found:
            return found[0]
        route = await _redirected(context, route.target, location)
    raise ToolError(f"The address redirects more than {MAX_REDIRECTS} times.")


async def _redirected(context: ToolContext, source: Target, location: str) -> Route:
    try:
        target = Target.of(urljoin(source.url, location))
    except (ToolError, ValueError):
        raise ToolError(f"{source.site} redirects to something that is no web address.") from None
    try:
        return await context.admit(target.url)
    except ToolError as error:
        raise DetourError(source.site, target.url, error) from None


async def _send(client: httpx.AsyncClient, route: Route, cookies: httpx.Cookies, *, proxied: bool) -> httpx.Response:
    """To an address that was judged, so that a name cannot lead elsewhere at a second look-up."""
    target = route.target
    if not (hosts := [target.host] if proxied else route.addresses[:4]):
        raise ToolError(f"Cannot find {target.host}. Check the address, and the connection.")
    request = client.build_request("GET", target.url, extensions={"sni_hostname": target.host})
    cookies.set_cookie_header(request)
    named = request.url
    for host in hosts:
        request.url = named.copy_with(host=host)
        try:
            response = await client.send(request, stream=True)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if host == hosts[-1]:
                raise
        else:
            break
    request.url = named
    cookies.extract_cookies(response)
    return response
