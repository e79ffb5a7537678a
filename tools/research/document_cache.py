"""The documents that have been opened, kept so that paging and searching them fetches nothing."""

import asyncio
from collections.abc import Awaitable, Callable

from ..common.addresses import Target
from ..common.document import Document
from ..contract import ToolContext

MAX_KEPT_CHARACTERS = 20_000_000


class DocumentCache:
    """By address. The oldest go first when they take too much room."""

    def __init__(self) -> None:
        self._kept: dict[str, Document] = {}

    def kept(self, url: str) -> Document | None:
        return self._kept.get(Target.of(url).url)

    async def open(self, context: ToolContext, url: str, *, afresh: bool) -> Document:
        if not afresh and (document := self.kept(url)):
            return document
        fetch = await asyncio.to_thread(_load_fetch)
        document = await fetch(context, url)
        for name in (Target.of(url).url, document.url):
            self._kept.pop(name, None)
            self._kept[name] = document
        while sum(len(each.text) + len(each.whole) for each in self._kept.values()) > MAX_KEPT_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        return document


def _load_fetch() -> Callable[[ToolContext, str], Awaitable[Document]]:
    from .documents import fetch_document

    return fetch_document
