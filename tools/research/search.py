import asyncio
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.paging import page_size, pages_of
from ..common.retry import Pacer
from ..common.text import counted
from ..contract import Evidence, Preview, Service, ToolContext, ToolResult
from ..definition import tool
from .settings import EngineName, ResearchSettings

if TYPE_CHECKING:
    from .engines import Hit

MAX_QUERY_CHARACTERS = 400
_MAY_BE_CAPTCHA = " Its sites answered, but one that blocks it with a captcha looks the same."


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
    await asyncio.to_thread(_import_engines)
    from . import engines

    settings = context.settings(ResearchSettings).search
    usual = engines.usual_engines(context)
    # The user's list says where their queries may go.
    if engine and settings.engines and engine not in usual:
        raise ToolError(f"The user's settings allow only {', '.join(usual)}.")
    order = list(dict.fromkeys([*([engine] if engine else []), *usual]))
    failures: list[str] = []
    empty: list[str] = []
    last_resort: tuple[str, list[Hit]] | None = None
    for name in order:
        context.progress(f"Asking {name}")
        attempt = partial(engines.ENGINES[name], context, settings, query, count)
        attempts = 2 if name == order[-1] else 1
        try:
            hits = await context.shared(Pacer).call(name, attempt, per_minute=settings.per_minute, attempts=attempts)
        except ToolError as error:
            failures.append(str(error))
            if isinstance(error, engines.BlockedError) and error.hits:
                last_resort = name, error.hits
            continue
        if hits:
            return _found(context, query, name, hits[:count], [*failures, *empty])
        empty.append(f"{name} found nothing.{_MAY_BE_CAPTCHA if name == 'ddgs' else ''}")
    if last_resort:
        return _found(context, query, *last_resort, [*failures, *empty])
    return ToolResult(" ".join([*failures, *empty]), ok=bool(empty), data=[])


def _import_engines() -> None:
    from . import engines  # noqa: F401


def _found(context: ToolContext, query: str, engine: str, hits: list["Hit"], notes: list[str]) -> ToolResult:
    listing = "\n".join(f"{n}. {hit.title}\n{hit.url}\n{hit.snippet}".rstrip() for n, hit in enumerate(hits, 1))
    detail, facts = f"{counted(len(hits), 'result')} from {engine}", {"offers": [hit.url for hit in hits]}
    return ToolResult(
        pages_of(listing, page_size(context))[0],
        data=hits,
        evidence=[Evidence(kind="results", target=query, detail=detail, facts=facts)],
        source=f"a search with {engine}",
        note=" ".join([*notes, "Open a page before you cite it."]),
    )
