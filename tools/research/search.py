import asyncio
from functools import partial
from importlib import import_module
from typing import Annotated

from pydantic import Field

from ..contract import Evidence, Preview, Service, ToolContext, ToolError, ToolResult
from ..definition import tool
from ..pacing import Pacer
from ..text import counted
from .passages import pages_of
from .reading import page_size
from .settings import EngineName, ResearchSettings

MAX_QUERY_CHARACTERS = 400


@tool(
    namespace="research",
    intents=lambda: [Service("web_search", "sends a query to a search engine", "a search engine", changes=False)],
    preview=lambda query: Preview(kind="text", text=query),
)
async def web_search(
    context: ToolContext,
    query: Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS, pattern=r"\S")],
    count: Annotated[int, Field(ge=1, le=20)] = 8,
    engine: EngineName | None = None,
) -> ToolResult:
    """Search the web (internet, online news) for pages."""
    engines = await asyncio.to_thread(import_module, ".engines", __package__)
    settings, usual = context.settings(ResearchSettings).search, engines.usual_engines(context)
    # The user's list says where their queries may go.
    if engine and settings.engines and engine not in usual:
        raise ToolError(f"The user's settings allow only {', '.join(usual)}.")
    order = list(dict.fromkeys([*([engine] if engine else []), *usual]))
    failures: list[str] = []
    empty: list[str] = []
    for name in order:
        context.progress(f"Asking {name}")
        attempt = partial(engines.ENGINES[name], context, settings, query, count)
        attempts = 2 if name == order[-1] else 1
        try:
            hits = await context.shared(Pacer).call(name, attempt, per_minute=settings.per_minute, attempts=attempts)
        except ToolError as error:
            failures.append(str(error))
            continue
        if hits := hits[:count]:
            listing = "\n".join(f"{n}. {hit.title}\n{hit.url}\n{hit.snippet}".rstrip() for n, hit in enumerate(hits, 1))
            detail, facts = f"{counted(len(hits), 'result')} from {name}", {"offers": [hit.url for hit in hits]}
            return ToolResult(
                pages_of(listing, page_size(context))[0],
                data=hits,
                evidence=[Evidence(kind="results", target=query, detail=detail, facts=facts)],
                source=f"a search with {name}",
                note=" ".join([*failures, *empty, "Open a page before you cite it."]),
            )
        empty.append(f"{name} found nothing.")
    return ToolResult(" ".join([*failures, *empty]), ok=bool(empty), data=[])
