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

from ..addresses import Target
from ..code.walk import relative_name
from ..contract import Evidence, Fetch, Preview, ToolContext, ToolError, ToolResult, Write
from ..definition import tool
from ..files import draft_beside
from .reading import Url, failed
from .settings import ResearchSettings

if TYPE_CHECKING:
    import httpx

PROGRESS_SECONDS = 0.2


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
        source, size, digest = await get(context, url, lambda *got: _receive(context, draft, *got), packed=False)
        if sha256 and digest != sha256.lower():
            raise ToolError(f"Its SHA-256 is {digest}, not the one expected.")
        await asyncio.to_thread(lambda: _put_in_place(draft, _destination(context, path)))
    except ToolError as error:
        return failed("download", url, error, " Nothing was saved.")
    finally:
        draft.unlink(missing_ok=True)
    name = relative_name(file, context.project)
    return ToolResult(
        "",
        data={"url": source.url, "path": name, "bytes": size, "sha256": digest},
        evidence=[
            Evidence(kind="download", target=url, digest=digest, detail=f"{size:,} bytes"),
            Evidence(kind="file", target=name, digest=digest),
        ],
        # The model may go on to read the file.
        source=source.site,
        note=f"Saved {name}: {size:,} bytes, SHA-256 {digest}.",
    )


async def _receive(
    context: ToolContext, draft: Path, source: Target, response: "httpx.Response"
) -> tuple[Target, int, str]:
    from ..http import announced_size, chunks_of

    limit = context.settings(ResearchSettings).web.max_download_mb
    too_large = f"It is larger than the limit of {limit:g} MB (`max_download_mb` under [web])."
    digest, size, total, shown = hashlib.sha256(), 0, announced_size(response), 0.0
    if re.search(r"\.t?gz$", source.path.partition("?")[0]):  # Some servers label the archive as its own packing.
        response.headers.pop("content-encoding", None)
    with await asyncio.to_thread(draft.open, "wb") as output:
        async for chunk in chunks_of(response, int(limit * 10**6), too_large):
            await asyncio.to_thread(output.write, chunk)
            digest.update(chunk)
            size += len(chunk)
            if time.monotonic() - shown > PROGRESS_SECONDS:
                shown = time.monotonic()
                context.progress(f"{size / 1e6:,.1f}{f' of {total / 1e6:,.1f}' if total >= size else ''} MB")
    return source, size, digest.hexdigest()


def _put_in_place(draft: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)
