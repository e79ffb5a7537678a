"""The documents that have been opened, kept so that paging and searching them fetches nothing."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from ..common.addresses import Target
from ..common.document import Document
from ..common.errors import ToolError
from ..common.threads import in_thread
from ..contract import ToolContext

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 25_000_000
MAX_KEPT_CHARACTERS = 20_000_000
# For all of a slow transfer, as a multiple of the time allowed for one silence.
PATIENCE = 4


class DetourError(ToolError):
    """A redirect that may not be followed."""

    def __init__(self, site: str, address: str, why: ToolError) -> None:
        super().__init__(f"{site} redirects to the address above. {why}")
        self.site, self.address = site, address


class DocumentCache:
    def __init__(self) -> None:
        self._kept: dict[str, Document] = {}

    def kept(self, url: str) -> Document | None:
        return self._kept.get(Target.of(url).url)

    async def open(self, context: ToolContext, url: str, *, afresh: bool) -> Document:
        if not afresh and (document := self.kept(url)):
            return document
        document = await _fetch(context, url)
        for name in (Target.of(url).url, document.url):
            self._kept.pop(name, None)
            self._kept[name] = document
        while sum(len(each.text) + len(each.whole) for each in self._kept.values()) > MAX_KEPT_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        return document


async def _fetch(context: ToolContext, url: str) -> Document:
    for module in (".transfer", ".documents"):
        await asyncio.to_thread(import_module, module, __package__)
    from ..common.http import body_of
    from .documents import read_document
    from .settings import ResearchSettings
    from .transfer import get

    async def read(target: Target, response: "httpx.Response") -> tuple[str, str, bytes]:
        too_large = f"It is larger than the limit of {MAX_BYTES // 10**6} MB for reading. web_download can save it."
        async with asyncio.timeout(context.settings(ResearchSettings).web.timeout * PATIENCE):
            return target.url, response.headers.get("content-type", ""), await body_of(response, MAX_BYTES, too_large)

    fetched = await get(context, url, read)
    return await in_thread(lambda stop: read_document(*fetched, stop))
