import asyncio
import hashlib
import os
import re
import shutil
import time
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..code.walk import relative_name
from ..common.addresses import Target
from ..common.errors import ToolError
from ..common.files import draft_beside
from ..contract import Evidence, Fetch, Preview, ToolContext, ToolResult, Write
from ..definition import tool
from .filetypes import HEAD_BYTES, is_misnamed_page, type_of
from .reading import Url, failed
from .settings import ResearchSettings

if TYPE_CHECKING:
    import httpx

PROGRESS_SECONDS = 0.2
# The ledger compares whichever of these the user gave, even after the file is gone.
ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


def _destination(context: ToolContext, path: str) -> Path:
    file = context.resolve(path, write=True)
    if path.endswith("/") or (file.exists() and not file.is_file()):
        raise ToolError(f"{path} is not a file. Give the name to save it under.")
    if file.exists() and not os.access(file, os.W_OK):
        raise ToolError(f"{path} is read-only.")
    return file


def _preview(context: ToolContext, url: str, path: str) -> Preview:
    file = _destination(context, path)
    replacing = f", in place of the {file.stat().st_size:,} bytes that are there" if file.exists() else ""
    return Preview(
        kind="text", text=f"{Target.of(url).url}\nsaved as {relative_name(file, context.project)}{replacing}"
    )


@tool(namespace="research", intents=lambda url, path: [Fetch(url), Write(path)], preview=_preview)
async def web_download(
    context: ToolContext,
    url: Url,
    path: str,
    sha256: Annotated[str, Field(pattern=r"^([0-9a-fA-F]{64})?$", description="Expected, if known")] = "",
) -> ToolResult:
    """Download a URL and save it as a file in the project."""
    get = (await asyncio.to_thread(import_module, ".transfer", __package__)).get
    file = await asyncio.to_thread(_destination, context, path)
    # In a folder that exists, so that a failure leaves no new one behind.
    draft = draft_beside(
        await asyncio.to_thread(next, (each for each in (file, *file.parents) if each.parent.is_dir()))
    )
    try:
        source, size, digests = await get(context, url, lambda *got: _receive(context, draft, *got), packed=False)
        digest = digests["sha256"]
        head = await asyncio.to_thread(_head, draft)
        if is_misnamed_page(head, file.name, Target.of(url).path.partition("?")[0]):
            return _only_a_page(url, path)
        if sha256 and digest != sha256.lower():
            raise ToolError(f"Its SHA-256 is {digest}, not the one expected.")
        await asyncio.to_thread(lambda: _put_in_place(draft, _destination(context, path)))
    except ToolError as error:
        return failed("download", url, error, " Nothing was saved.")
    finally:
        draft.unlink(missing_ok=True)
    name = relative_name(file, context.project)
    kind = await asyncio.to_thread(type_of, head, name)
    facts = {"type": kind, "digests": digests}
    return ToolResult(
        "",
        data={"url": source.url, "path": name, "type": kind, "bytes": size, "sha256": digest},
        evidence=[
            Evidence(kind="download", target=url, digest=digest, detail=f"{size:,} bytes", facts=facts),
            Evidence(kind="file", target=name, digest=digest),
        ],
        # The model may go on to read the file.
        source=source.site,
        note=f"Saved {name}: {kind}, {size:,} bytes, SHA-256 {digest}.",
    )


def _head(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(HEAD_BYTES)


def _only_a_page(url: str, path: str) -> ToolResult:
    return ToolResult(
        f"The server sent a web page (HTML), not the file {path}. Nothing was saved. "
        "It may be a sign-in, error or download page: web_fetch can read it.",
        ok=False,
        evidence=[Evidence(kind="download", target=url, ok=False, detail="a web page", facts={"web_page": True})],
    )


async def _receive(
    context: ToolContext, draft: Path, source: Target, response: "httpx.Response"
) -> tuple[Target, int, dict[str, str]]:
    from ..common.http import announced_size, chunks_of

    limit = context.settings(ResearchSettings).web.max_download_mb
    too_large = f"It is larger than the limit of {limit:g} MB (`max_download_mb` under [web])."
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in ALGORITHMS}
    total = announced_size(response)
    size = 0
    shown = 0.0

    def keep(chunk: bytes) -> None:
        output.write(chunk)
        for each in hashes.values():
            each.update(chunk)

    if re.search(r"\.t?gz$", source.path.partition("?")[0]):  # Some servers label the archive as its own packing.
        response.headers.pop("content-encoding", None)
    with await asyncio.to_thread(draft.open, "wb") as output:
        async for chunk in chunks_of(response, int(limit * 10**6), too_large):
            await asyncio.to_thread(keep, chunk)
            size += len(chunk)
            if time.monotonic() - shown > PROGRESS_SECONDS:
                shown = time.monotonic()
                context.progress(f"{size / 1e6:,.1f}{f' of {total / 1e6:,.1f}' if total >= size else ''} MB")
    return source, size, {name: each.hexdigest() for name, each in hashes.items()}


def _put_in_place(draft: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)
