"""A page, a PDF, JSON or a feed as text and links. It blocks, and its libraries are slow to import."""

import codecs
import hashlib
import io
import json
import logging
import re
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from threading import Event

from ..code.textfile import TextFile, plain
from ..common.document import Document, Link
from ..common.encoding import MARKS
from ..common.errors import ToolError
from ..common.html import absolute, read_html, text_of_fragment

MAX_PDF_PAGES = 2000
MAX_FEED_ENTRIES = 500
MAX_TEXT_CHARACTERS = 5_000_000

# What browsers take these labels to mean.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "big5": "big5hkscs",
}
_LABELS = {
    "windows-874": "cp874",
    "iso-8859-8-i": "iso8859-8",
    "x-sjis": "cp932",
    "windows-31j": "cp932",
    "x-gbk": "gbk",
}
_DECLARED = re.compile(rb"""<(?:meta[^>]{0,200}?charset|\?xml[^>]{0,100}?encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
_FEED = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*){0,5}<(?:rss|feed|rdf:RDF)\b", re.DOTALL)
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_VAGUE = ("", "application/octet-stream", "application/xml", "text/xml")

# Its complaints about a file would be printed over the screen.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_document(url: str, content_type: str, body: bytes, stop: Event) -> Document:
    header = Message()
    header["content-type"] = content_type
    kind = content_type.partition(";")[0].strip().lower()
    if body[:1024].lstrip().startswith(b"%PDF-") or kind == "application/pdf":
        document = _pdf(url, body, stop)
    elif (text := decoded(body, header.get_content_charset() or "")) is None:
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


def decoded(body: bytes, charset: str) -> str | None:
    """By the BOM, the header, the page's own word, or else a guess. None for what is not text."""
    if mark := next(filter(body.startswith, MARKS), b""):
        return body[len(mark) :].decode(MARKS[mark], "replace")
    declared = _DECLARED.search(body[:4096])
    names = list(filter(None, map(_codec, (charset, declared[1].decode() if declared else ""))))
    if b"\0" in body[:8192]:
        return body.decode(names[0], "replace") if names and names[0].startswith("utf-16") else None
    # Servers often mislabel UTF-8, and no other text passes for it by chance.
    for name in [*([] if body.isascii() else ["utf-8"]), *(each for each in names if not each.startswith("utf-16"))]:
        with suppress(UnicodeError):
            return body.decode(name)
    lenient = body.decode(names[0] if names else "utf-8", "replace")
    if names and lenient.count("\ufffd") * 10 < sum(byte > 127 for byte in body[:200_000]):  # Only a few bad bytes.
        return lenient
    guess = TextFile.decode(body)
    return guess.text if guess else lenient


def _codec(label: str) -> str:
    try:
        name = codecs.lookup(_LABELS.get(label.lower(), label)).name
        b"a".decode(name, "replace")  # Some codecs are not for text.
    except (LookupError, ValueError):
        return ""
    return "" if "escape" in name else _SUPERSETS.get(name, name)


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
