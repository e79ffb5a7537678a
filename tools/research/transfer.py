"""A GET that goes only where the gate lets it, at every redirect."""

import asyncio
import hashlib
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urljoin

import httpx

from ..common.addresses import Reach, RedirectError, Route, Target
from ..common.errors import ToolError
from ..common.http import announced_size, chunks_of, explained, new_client, refusal
from ..common.retry import Pacer
from ..common.transport import proxy_for
from ..contract import ToolContext
from .local import NOT_FROM_OUTSIDE, first_route, socket_to
from .settings import ResearchSettings

T = TypeVar("T")

MAX_REDIRECTS = 10
BURST = 20
PROGRESS_SECONDS = 0.2
# The ledger compares whichever of these the user gave, even after the file is gone.
ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


async def get(
    context: ToolContext, url: str, read: Callable[[Target, httpx.Response], Awaitable[T]], *, packed: bool = True
) -> T:
    """What `read` makes of the successful response, which it is given with the address that it came from."""
    # Some sites redirect for ever unless they get their cookie back. None outlives the call.
    settings, cookies = context.settings(ResearchSettings).web, httpx.Cookies()

    async def attempt(route: Route) -> tuple[str, list[T]]:
        target = route.target
        proxy = proxy_for(target, context.environment) if route.reach is Reach.PUBLIC else None
        async with (
            socket_to(context, target) if route.inside else nullcontext() as way,
            new_client(context.environment, settings.timeout, direct=not proxy, unix_socket=way) as client,
        ):
            client.headers.update({} if packed else {"accept-encoding": "identity"})
            with explained(target.site):
                sending = _send(client, route, cookies, proxied=bool(proxy or way))
                async with aclosing(await asyncio.wait_for(sending, settings.timeout * 2)) as response:
                    if response.has_redirect_location:
                        return response.headers["location"], []
                    if not response.is_success:
                        raise refusal(target.site, response)
                    return "", [await read(target, response)]

    route = await first_route(context, url)
    for _ in range(MAX_REDIRECTS + 1):
        location, found = await context.shared(Pacer).call(
            route.target.site, partial(attempt, route), per_minute=settings.per_minute, burst=BURST
        )
        if found:
            return found[0]
        route = await _redirected(context, route, location)
    raise ToolError(f"The address redirects more than {MAX_REDIRECTS} times.")


async def save(context: ToolContext, url: str, draft: Path) -> tuple[Target, int, dict[str, str]]:
    """Write the body to `draft`. Returns where it came from, its size, and its digests by ALGORITHMS."""
    return await get(context, url, partial(_receive, context, draft), packed=False)


async def _receive(
    context: ToolContext, draft: Path, source: Target, response: httpx.Response
) -> tuple[Target, int, dict[str, str]]:
    limit = context.settings(ResearchSettings).web.max_download_mb
    too_large = f"It is larger than the limit of {limit:g} MB (`max_download_mb` under [web])."
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in ALGORITHMS}
    total = announced_size(response)
    size = 0
    shown = 0.0

    def keep(chunk: bytes) -> None:
        output.write(chunk)
        for digest in hashes.values():
            digest.update(chunk)

    if re.search(r"\.t?gz$", source.path.partition("?")[0]):  # Some servers label the archive as its own packing.
        response.headers.pop("content-encoding", None)
    with await asyncio.to_thread(draft.open, "wb") as output:
        async for chunk in chunks_of(response, int(limit * 10**6), too_large):
            await asyncio.to_thread(keep, chunk)
            size += len(chunk)
            if time.monotonic() - shown > PROGRESS_SECONDS:
                shown = time.monotonic()
                context.progress(f"{size / 1e6:,.1f}{f' of {total / 1e6:,.1f}' if total >= size else ''} MB")
    return source, size, {name: digest.hexdigest() for name, digest in hashes.items()}


async def _redirected(context: ToolContext, origin: Route, location: str) -> Route:
    source = origin.target
    try:
        target = Target.of(urljoin(source.url, location))
    except (ToolError, ValueError):
        raise ToolError(f"{source.site} redirects to something that is no web address.") from None
    try:
        if (route := await context.admit(target.url)).inside and not origin.inside:
            raise ToolError(NOT_FROM_OUTSIDE)
        return route
    except ToolError as error:
        raise RedirectError(source.site, target.url, error) from None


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
