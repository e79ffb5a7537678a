"""A page, a PDF, JSON or a feed as text and links. Its libraries are slow to import."""

import asyncio
import hashlib
import io
import json
import logging
import re
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from threading import Event

import httpx

from ..code.textfile import plain
from ..common.addresses import Target
from ..common.document import Document, Link
from ..common.encoding import decode
from ..common.errors import ToolError
from ..common.html import absolute, read_html, text_of_fragment
from ..common.http import body_of
from ..common.threads import in_thread
from ..contract import ToolContext
from .settings import ResearchSettings
from .transfer import get

MAX_BYTES = 25_000_000
# For all of a slow transfer, as a multiple of the time allowed for one silence.
TRANSFER_TIMEOUTS = 4
MAX_PDF_PAGES = 2000
MAX_FEED_ENTRIES = 500
MAX_TEXT_CHARACTERS = 5_000_000

_FEED = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*){0,5}<(?:rss|feed|rdf:RDF)\b", re.DOTALL)
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_VAGUE = ("", "application/octet-stream", "application/xml", "text/xml")

# Its complaints about a file would be printed over the screen.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


async def fetch_document(context: ToolContext, url: str) -> Document:
    async def read(target: Target, response: httpx.Response) -> tuple[str, str, bytes]:
        too_large = f"It is larger than the limit of {MAX_BYTES // 10**6} MB for reading. web_download can save it."
        async with asyncio.timeout(context.settings(ResearchSettings).web.timeout * TRANSFER_TIMEOUTS):
            return target.url, response.headers.get("content-type", ""), await body_of(response, MAX_BYTES, too_large)

    fetched = await get(context, url, read)
    return await in_thread(lambda stop: read_document(*fetched, stop))


def read_document(url: str, content_type: str, body: bytes, stop: Event) -> Document:
    """It blocks."""
    header = Message()
    header["content-type"] = content_type
    kind = content_type.partition(";")[0].strip().lower()
    if body[:1024].lstrip().startswith(b"%PDF-") or kind == "application/pdf":
        document = _pdf(url, body, stop)
    elif (text := decode(body, header.get_content_charset() or "")) is None:
        raise ToolError(f"That is not text but {len(body):,} bytes of binary data. web_download can save it.")
    elif _FEED.match(text[:2000]):
        document = _feed(url, text)
    elif "html" in kind or (kind in _VAGUE and _HTML.match(text)):
        document = read_html(url, text)
    else:
        document = Document(url, "", _tidy_json(text) if "json" in kind else plain(text))
    if max(len(document.text), len(document.whole)) > MAX_TEXT_CHARACTERS:
        raise ToolError(f"It has more than {MAX_TEXT_CHARACTERS:,} characters of text. web_download can save it.")
    return replace(document, digest=hashlib.sha256(body).hexdigest())


def _tidy_json(text: str) -> str:
    """Only where it is all on one line, with escapes for letters. Numbers are kept as they were written."""
    if text.strip().count("\n") or "\\u" not in text:
        return text

    def unescaped(string: re.Match[str]) -> str:
        with suppress(ValueError):
            return json.dumps(json.loads(string[0]), ensure_ascii=False)
        return string[0]

    return re.sub(r'"(?:[^"\\]|\\.)*+"?', unescaped, text)


def _pdf(url: str, body: bytes, stop: Event) -> Document:
    import pypdf

    try:
        reader = pypdf.PdfReader(io.BytesIO(body))
        if len(reader.pages) > MAX_PDF_PAGES:
            raise ToolError(f"The PDF has more than {MAX_PDF_PAGES:,} pages. web_download can save it.")
        pages = [page.extract_text().strip() for page in reader.pages if not stop.is_set()]
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except ToolError:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise ToolError("The PDF needs a password.") from None
    except Exception as error:  # A damaged file fails in a great many ways.
        raise ToolError(f"The PDF is damaged, and cannot be read ({type(error).__name__}).") from None
    if not any(pages):
        raise ToolError("The PDF has no text. It may be a scan.")
    return Document(url, title, "\n\n".join(f"[PDF page {n}]\n{text}" for n, text in enumerate(pages, 1) if text))


def _feed(url: str, text: str) -> Document:
    import feedparser  # type: ignore[import-untyped]

    # As a stream: given a string, feedparser would open it if it looked like an address or a file's name.
    source = io.BytesIO(re.sub(r"^\s*<\?xml[^>]*>", "", text).encode(errors="replace"))
    feed = feedparser.parse(source, response_headers={"content-type": "application/xml; charset=utf-8"})
    parts, links = [], []
    for entry in feed.entries[:MAX_FEED_ENTRIES]:
        title, link = _feed_text(entry.get("title_detail")), absolute(url, entry.get("link", ""))
        dated = entry.get("published") or entry.get("updated") or ""
        lines = (
            f"## {title}",
            dated,
            link if entry.get("link") else "",
            max(map(_feed_text, [entry.get("summary_detail"), *entry.get("content", ())]), key=len),
        )
        parts.append("\n".join(filter(None, lines)))
        links += [Link(title, link)] if link and entry.get("link") else []
    return Document(url, _feed_text(feed.feed.get("title_detail")), "\n\n".join(parts), links=tuple(links))


def _feed_text(detail: dict[str, str] | None) -> str:
    text = (detail or {}).get("value", "")
    return text_of_fragment(text) if detail and "html" in detail.get("type", "") else text.strip()
