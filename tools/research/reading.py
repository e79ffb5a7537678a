"""Opening documents, which are kept so that paging and searching them fetches nothing."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate, islice
from typing import Annotated, Literal

from pydantic import Field

from ..common.addresses import MAX_URL_CHARACTERS, RedirectError, Target
from ..common.document import Document, Link
from ..common.errors import ToolError
from ..common.paging import page_size, pages_of, select_page
from ..common.text import one_line
from ..contract import Evidence, Fetch, Preview, ToolContext, ToolResult
from ..definition import tool
from .passages import matches, passages_of, ranked

MAX_KEPT_CHARACTERS = 20_000_000


class DocumentCache:
    """By address. The oldest go first when they take too much room."""

    def __init__(self) -> None:
        self._kept: dict[str, Document] = {}
        # The addresses that may have been served by the session's own commands, from files that it edits.
        self._changing: set[str] = set()

    def kept(self, url: str) -> Document | None:
        return self._kept.get(Target.of(url).url)

    async def open(self, context: ToolContext, url: str, *, afresh: bool) -> Document:
        if (target := Target.of(url)).is_loopback and context.sandbox.servers.has_jobs:
            self._changing.add(target.url)
        if not afresh and target.url not in self._changing and (document := self.kept(url)):
            return document
        fetch = await asyncio.to_thread(_load_fetch)
        document = await fetch(context, url)
        for name in (target.url, document.url):
            self._kept.pop(name, None)
            self._kept[name] = document
        while sum(len(each.text) + len(each.whole) for each in self._kept.values()) > MAX_KEPT_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        return document


def _load_fetch() -> Callable[[ToolContext, str], Awaitable[Document]]:
    from .documents import fetch_document

    return fetch_document


MAX_MATCHES = 20

Url = Annotated[str, Field(min_length=1, max_length=MAX_URL_CHARACTERS)]
Phrase = Annotated[str, Field(max_length=1000, pattern=r"\S")]


def show_address(url: str) -> Preview:
    return Preview(kind="text", text=Target.of(url).url)


async def about_document(
    context: ToolContext, url: str, tell: Callable[[Document], ToolResult], *, afresh: bool = False
) -> ToolResult:
    """What `tell` makes of the document, or the evidence that it could not be opened."""
    try:
        document = await context.shared(DocumentCache).open(context, url, afresh=afresh)
    except ToolError as error:
        return failed("url", url, error)
    return await asyncio.to_thread(tell, document)


def failed(kind: str, url: str, error: ToolError, more: str = "") -> ToolResult:
    evidence = [Evidence(kind=kind, target=url, ok=False, detail=one_line(str(error), 200))]
    if isinstance(error, RedirectError):  # The server chose that address, and could have written anything into it.
        return ToolResult(error.address, False, evidence=evidence, source=error.site, note=f"{error}{more}")
    return ToolResult(f"{error}{more}", ok=False, evidence=evidence)


def opened(url: str, document: Document, detail: str, links: Sequence[Link] = ()) -> list[Evidence]:
    """The links that stay on the site can be followed as they are, since that sends it nothing new."""
    site = Target.of(document.url).site
    facts = {"offers": [link.url for link in links if Target.of(link.url).site == site]}
    first = Evidence(kind="url", target=url, digest=document.digest, detail=detail, facts=facts)
    moved = Target.of(url).url != document.url
    return [first, *([Evidence(kind="url", target=document.url, digest=document.digest)] if moved else [])]


@tool(
    namespace="research",
    intents=lambda url, page, view: [Fetch(url, again=page > 1 or view != "main")],
    preview=show_address,
)
async def web_fetch(
    context: ToolContext,
    url: Url,
    page: Annotated[int, Field(ge=1)] = 1,
    view: Annotated[Literal["main", "all", "links"], Field(description="all: with menus and footers")] = "main",
) -> ToolResult:
    """Open a URL and read the web page, PDF, JSON or feed as text, with its links."""
    size = page_size(context)

    def tell(document: Document) -> ToolResult:
        text = {"main": document.text, "all": document.all_text, "links": _listed(document.links)}[view]
        body, pages = select_page(text, size if view == "links" else _text_size(size), page)
        shown, links = body, document.links
        if view == "links":
            links = tuple(link for link in links if link.url in shown)
        else:
            links = _fitting(links, min(size - len(shown), size // 3)) if page == 1 else ()
            shown += f"\n\nLinks:\n{_listed(links)}" if links else ""
        notes = [
            f"Page {page} of {pages}. Pass `page` for another." if pages > 1 else "",
            'view="links" has more links.' if view != "links" and page == 1 and links != document.links else "",
            'view="all" adds its menus and margins.'
            if page == 1 and len(text) < len(document.whole) and view == "main"
            else "",
            "" if text.strip() else "It has no text. If no link helps, it may need browser_open.",
        ]
        data = {"url": document.url, "title": document.title, "page": page, "pages": pages}
        return ToolResult(
            "\n".join(filter(None, [one_line(document.title, 120), one_line(document.url, 150), shown])),
            data=data | {"text": body, "links": links},
            evidence=opened(url, document, f"page {page} of {pages}" if pages > 1 else "read", links),
            source=Target.of(document.url).site,
            note=" ".join(filter(None, notes)),
        )

    return await about_document(context, url, tell, afresh=page == 1 and view == "main")


@tool(namespace="research", intents=lambda url: [Fetch(url, again=True)], preview=show_address)
async def web_find(context: ToolContext, url: Url, text: Phrase) -> ToolResult:
    """Find a word or phrase in a long web page or PDF, and show the passages around it."""
    size = page_size(context)

    def tell(document: Document) -> ToolResult:
        starts = list(accumulate(map(len, pages_of(document.all_text, _text_size(size)))))
        view = 'view="all", ' * (document.text != document.all_text)
        found = [
            f"[{view}page {bisect_right(starts, place) + 1}] {passage}"
            for place, passage in islice(matches(document.all_text, text), MAX_MATCHES)
        ]
        note = f"The first {MAX_MATCHES} matches." if len(found) == MAX_MATCHES else ""
        detail = f"found {len(found)}"
        if not found:
            passages = passages_of(document.all_text)
            found = [passages[index] for _, index in ranked(text, passages)[:5]]
            note = "That text is not in the page." + " These passages share words with it." * bool(found)
        return ToolResult(
            pages_of("\n".join(found), size)[0],
            data=found,
            evidence=opened(url, document, detail),
            source=Target.of(document.url).site,
            note=note,
        )

    return await about_document(context, url, tell)


def _text_size(page: int) -> int:
    """A quarter of a page is kept for links."""
    return page * 3 // 4


def _listed(links: Sequence[Link]) -> str:
    return "\n".join(f"{link.text}: {link.url}" if link.text else link.url for link in links)


def _fitting(links: tuple[Link, ...], room: int) -> tuple[Link, ...]:
    return links[: bisect_right(list(accumulate(len(link.text) + len(link.url) + 3 for link in links)), room)]
