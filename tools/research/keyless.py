"""A search with ddgs, which takes any refusal by a site for a page without results. Everything here blocks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ddgs import DDGS
from ddgs.exceptions import DDGSException

from ..common.addresses import Target
from ..common.text import one_line
from ..common.transport import proxy_for

# These know only their own articles, so an answer from them says nothing of the web.
_ENCYCLOPAEDIAS = ("wikipedia", "grokipedia")


@dataclass
class SearchOutcome:
    results: list[dict[str, Any]] = field(default_factory=list)
    # For each search site that was asked, why it gave no answer, or nothing if it gave one.
    failures: dict[str, str] = field(default_factory=dict)


def search(query: str, count: int, seconds: int, environment: Mapping[str, str]) -> SearchOutcome:
    """Raises DDGSException only if no site could be asked."""
    # It builds its own clients, with one proxy for all sites.
    proxy = environment.get("DDGS_PROXY") or proxy_for(Target.of("https://duckduckgo.com"), environment)
    client, outcome = DDGS(proxy, seconds, verify=environment.get("SSL_CERT_FILE") or True), SearchOutcome()
    # It keeps these objects for the search, and has no public way to tell what each was answered.
    for site in client._get_engines("text", "auto"):
        if site.name not in _ENCYCLOPAEDIAS:
            watched: Any = site.http_client
            watched.request = partial(_request, watched.request, site.name, outcome.failures)
    try:
        outcome.results = client.text(query, max_results=count)
    except DDGSException:
        if not outcome.failures:
            raise
    return outcome


def _request(send: Callable[..., Any], site: str, failures: dict[str, str], *args: Any, **options: Any) -> Any:
    try:
        response = send(*args, **options)
    except DDGSException as error:
        failures[site] = one_line(str(error), 80) or "no answer"
        raise
    failures[site] = "" if response.status_code == 200 else f"HTTP {response.status_code}"
    return response
