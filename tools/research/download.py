import asyncio
import os
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..code.walk import relative_name
from ..common.addresses import Target
from ..common.errors import ToolError
from ..common.files import draft_beside
from ..contract import Evidence, Fetch, Preview, ToolContext, ToolResult, Write
from ..definition import tool
from .filetypes import HEAD_BYTES, is_misnamed_page, type_of
from .reading import Url, failed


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
    await asyncio.to_thread(_import_transfer)
    from .transfer import save

    file = await asyncio.to_thread(_destination, context, path)
    # In a folder that exists, so that a failure leaves no new one behind.
    nearest = await asyncio.to_thread(next, (place for place in (file, *file.parents) if place.parent.is_dir()))
    draft = draft_beside(nearest)
    try:
        source, size, digests = await save(context, url, draft)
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


def _import_transfer() -> None:
    from . import transfer  # noqa: F401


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


def _put_in_place(draft: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)
