"""What a file really is, by its first bytes."""

import codecs
import re
from pathlib import PurePosixPath

HEAD_BYTES = 65_536
HTML = "text/html"

# Signature tables know a page only if its first byte opens `<html>` or a doctype, and many start otherwise.
_PAGE = re.compile(
    r"\s*+(?:(?><\?xml.*?\?>|<!--.*?-->)\s*+)*+"
    r"<(?:!doctype\s+html|html|head|body|meta|title|script|style|iframe|form|div|center|h1|p)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# Pages, what serves them, and the templates and prose that may start as one does.
_PAGE_SUFFIXES = re.compile(
    r"\.(\w*html?|php\d?|aspx?|jsp|cgi|cfm|vue|svelte|astro|te?mpl|tpl|j2|jinja2?|njk|hbs|ejs|erb|twig|liquid|mdx?)"
)
_TEXT_TYPES = ("application/pdf", "application/json", "application/xml", "application/rtf", "image/svg+xml")


def type_of(head: bytes, name: str) -> str:
    """A media type. `name` only chooses among formats that start alike, as those built on ZIP do."""
    import puremagic

    text = _text(head)
    if text is not None and _PAGE.match(text):
        return HTML
    try:
        matches = [each for each in puremagic.magic_string(head) if each.mime_type] if head else []
    except puremagic.PureError:
        matches = []
    if text is not None:  # A short signature, such as `BM`, starts many a text by chance.
        matches = [match for match in matches if match.mime_type in _TEXT_TYPES]
    for suffix in (_suffix(name), ".zip"):
        if agreeing := [match for match in matches if match.extension == suffix]:
            return str(agreeing[0].mime_type)
    if matches:
        return str(matches[0].mime_type)
    return "application/octet-stream" if text is None else "text/plain"


def is_misnamed_page(head: bytes, name: str, remote_name: str) -> bool:
    """Whether it is a web page under a name that promises something else. If `name` says little, the server's does."""
    suffix = _suffix(name)
    if suffix in ("", ".txt"):
        suffix = _suffix(remote_name)
    return bool(suffix) and not _PAGE_SUFFIXES.fullmatch(suffix) and bool(_PAGE.match(_text(head) or ""))


def _suffix(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix if re.fullmatch(r"\.\d?[a-z][a-z\d]*", suffix) else ""


def _text(head: bytes) -> str | None:
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return None if re.search(r"[\x00-\x08\x0e-\x1a]", text) else text
