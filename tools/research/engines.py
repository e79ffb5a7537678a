"""The search engines, each as a function from a query to hits."""

import asyncio
import html
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from ..common.addresses import target_or_none
from ..common.errors import ToolError
from ..common.http import body_of, explained, new_client, refusal
from ..common.text import one_line
from ..contract import ToolContext
from .settings import EngineName, ResearchSettings, SearchSettings

BRAVE_KEY = "BRAVE_SEARCH_API_KEY"
MAX_BYTES = 5_000_000
# Another engine is waiting, so none gets long.
MAX_SECONDS = 15


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


class BlockedError(ToolError):
    """The web was not searched, or not all of it. `hits` has what was found even so."""

    def __init__(self, message: str, hits: list[Hit]) -> None:
        super().__init__(message)
        self.hits = hits


def usual_engines(context: ToolContext) -> list[EngineName]:
    """Those that the user has listed; or else those that are set up, and the one that needs nothing."""
    settings = context.settings(ResearchSettings).search
    ready: dict[EngineName, object] = {"searxng": settings.searxng_url, "brave": context.credential(BRAVE_KEY)}
    return list(dict.fromkeys(settings.engines)) or [*(name for name in ready if ready[name]), "ddgs"]


async def _ddgs(context: ToolContext, _: SearchSettings, query: str, count: int) -> list[Hit]:
    def search() -> list[Hit]:
        from ddgs.exceptions import DDGSException

        from . import keyless

        try:
            outcome = keyless.search(query, count, MAX_SECONDS // 2, context.environment)
        except DDGSException as error:
            raise ToolError(f"ddgs could not search ({one_line(str(error), 100)}).") from None
        hits = _hits(outcome.results, "href", "body")
        failed = [f"{site}: {why}" for site, why in sorted(outcome.failures.items()) if why]
        if failed and len(failed) == len(outcome.failures):
            raise BlockedError(f"ddgs is blocked or cannot reach its search sites ({'; '.join(failed)}).", hits)
        if failed and not hits:
            raise ToolError(f"ddgs found nothing, but is blocked by or cannot reach some sites ({'; '.join(failed)}).")
        return hits

    return await asyncio.to_thread(search)


async def _brave(context: ToolContext, settings: SearchSettings, query: str, count: int) -> list[Hit]:
    if not (key := context.credential(BRAVE_KEY)) or not (key.isascii() and key.isprintable()):
        raise ToolError(f"brave needs a key in {BRAVE_KEY}.")
    parameters = {"q": " ".join(query.split()[:50]), "count": str(count), "text_decorations": "false"}
    hints = dict.fromkeys((401, 403, 422), f"Check {BRAVE_KEY}.")
    answer = await _ask(context, "brave", settings.brave_url, parameters, {"x-subscription-token": key}, hints)
    web = answer.get("web")
    return await asyncio.to_thread(_hits, web.get("results") if isinstance(web, dict) else (), "url", "description")


async def _searxng(context: ToolContext, settings: SearchSettings, query: str, _: int) -> list[Hit]:
    if not settings.searxng_url:
        raise ToolError("searxng needs `searxng_url` under [search].")
    hints = {403: "Add `json` to `search.formats` in its settings.yml."}
    answer = await _ask(context, "searxng", f"{settings.searxng_url}/search", {"q": query, "format": "json"}, {}, hints)
    hits = await asyncio.to_thread(_hits, answer.get("results"), "url", "content")
    if not hits and answer.get("unresponsive_engines"):
        raise ToolError("searxng found nothing, but some of its own engines did not answer.")
    return hits


ENGINES: dict[EngineName, Callable[[ToolContext, SearchSettings, str, int], Awaitable[list[Hit]]]] = {
    "ddgs": _ddgs,
    "brave": _brave,
    "searxng": _searxng,
}


async def _ask(
    context: ToolContext,
    engine: str,
    url: str,
    parameters: Mapping[str, str],
    headers: Mapping[str, str],
    hints: Mapping[int, str],
) -> dict[str, Any]:
    seconds = min(context.settings(ResearchSettings).web.timeout, MAX_SECONDS)
    address = httpx.URL(url).copy_merge_params(parameters)
    with explained(engine):
        async with (
            new_client(context.environment, seconds) as client,
            asyncio.timeout(seconds),
            client.stream("GET", address, headers={"accept": "application/json", **headers}) as response,
        ):
            if hint := hints.get(response.status_code):
                raise ToolError(f"{refusal(engine, response)} {hint}")
            if not response.is_success:
                raise refusal(engine, response)
            body = await body_of(response, MAX_BYTES, f"{engine} sent far too much.")
    try:
        return dict(**json.loads(body))
    except (ValueError, TypeError, RecursionError):
        raise ToolError(f"{engine} did not answer with search results. It may be showing a captcha.") from None


def _hits(results: Iterable[Any] | None, url_key: str, snippet_key: str) -> list[Hit]:
    hits: dict[str, Hit] = {}
    for result in results if isinstance(results, list) else ():
        url = str(result.get(url_key)) if isinstance(result, dict) else ""
        if "://" in url and (target := target_or_none(url)):
            title, snippet = (_unhighlighted(str(result.get(key) or "")) for key in ("title", snippet_key))
            hits.setdefault(target.url, Hit(one_line(title, 150), target.url, one_line(snippet, 300)))
    return list(hits.values())


def _unhighlighted(text: str) -> str:
    """Any other angle brackets are the text's own, as in `Vec<String>`."""
    return html.unescape(re.sub(r"<(b|em|strong|mark)>(.*?)</\1>", r"\2", text[:5000]))
