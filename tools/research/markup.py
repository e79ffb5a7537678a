"""HTML as the text that a reader would see. It blocks."""

import re
from typing import Any
from urllib.parse import urljoin

from lxml import etree, html  # type: ignore[import-untyped]

from ..addresses import target_or_none
from ..text import one_line
from .library import Document, Link

MAX_LINKS = 2000
# A shorter page is given whole: it costs little, and finding the main text would only risk losing the answer.
SHORT_PAGE_CHARACTERS = 3000
# Finding the main text takes too long in more markup than this.
MAX_MARKUP_TO_SIFT = 3_000_000

_UNSEEN = (
    "//head|//script|//style|//template|//svg|//iframe|//object|//*[@hidden and @hidden!='until-found']"
    "|//*[contains(translate(@style,' ',''),'display:none') or contains(translate(@style,' ',''),'visibility:hidden')]"
)
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl article section header footer nav aside form hr"
_LINES = "div li tr br dt dd main figure figcaption caption summary address option"
_BEFORE = {"li": "- ", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
# They stand for breaks and kept spaces until the rest of the white space has been collapsed.
_PARAGRAPH, _LINE, _KEPT_LINE, _KEPT_SPACE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_BREAKS = dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH) | dict.fromkeys(_LINES.split(), _LINE)


def read_html(url: str, markup: str) -> Document:
    if (tree := _parsed(markup)) is None:
        return Document(url, "", "")
    title = " ".join((tree.findtext(".//title") or "").split())
    base = absolute(url, next(iter(tree.xpath("//base/@href")), "")) or url
    _drop_unseen(tree)
    links, whole = _links(tree, base, url), _text(tree)
    main = _main_text(tree) if len(whole) > SHORT_PAGE_CHARACTERS and len(markup) <= MAX_MARKUP_TO_SIFT else ""
    # An index or a list of results has no main text to speak of.
    return Document(url, title, main if len(main) * 4 > len(whole) else whole, whole, links)


def text_of_fragment(markup: str) -> str:
    if not re.search("[<&]", markup):
        return markup.strip()
    if (tree := _parsed(markup)) is None:
        return ""
    _drop_unseen(tree)
    return _text(tree)


def absolute(base: str, href: str) -> str:
    """Empty unless it is a web address."""
    try:
        target = target_or_none(urljoin(base, href.strip()))
    except ValueError:
        return ""
    return target.url if target else ""


def _parsed(markup: str) -> Any:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        return html.document_fromstring(markup.encode(errors="replace"), parser)
    except etree.ParserError:
        return None


def _drop_unseen(tree: Any) -> None:
    for element in tree.xpath(_UNSEEN):
        # A page that hides all of itself shows it again by script.
        if element.tag not in ("html", "body"):
            element.clear(keep_tail=True)


def _links(tree: Any, base: str, own: str) -> tuple[Link, ...]:
    links: dict[str, str] = {}
    for anchor in tree.xpath("//a[@href]")[: MAX_LINKS * 5]:
        if (url := absolute(base, anchor.get("href"))) and url != own and not links.get(url):
            links[url] = one_line(anchor.text_content().strip() or next(iter(anchor.xpath(".//@alt")), ""), 100)
    return tuple(Link(text, url) for url, text in links.items())[:MAX_LINKS]


def _text(tree: Any) -> str:
    pieces, preformatted = [], 0
    for action, element in etree.iterwalk(tree, events=("start", "end")):
        tag, starts = element.tag, action == "start"
        preformatted += (1 if starts else -1) if tag == "pre" else 0
        text = (element.text if starts else element.tail) or ""
        is_later_cell = tag in ("td", "th") and element.getprevious() is not None
        pieces += [_BREAKS.get(tag, ""), (" | " if is_later_cell else _BEFORE.get(tag, "")) if starts else ""]
        pieces.append(text.replace("\n", _KEPT_LINE).replace(" ", _KEPT_SPACE) if preformatted else text)
    flowing = " ".join("".join(pieces).split())
    broken = re.sub(
        f" ?[{_PARAGRAPH}{_LINE}][ {_PARAGRAPH}{_LINE}]*", lambda gap: "\n\n" if _PARAGRAPH in gap[0] else "\n", flowing
    )
    return broken.replace(_KEPT_LINE, "\n").replace(_KEPT_SPACE, " ").strip()


def _main_text(tree: Any) -> str:
    import trafilatura

    try:
        found = trafilatura.extract(tree, output_format="markdown", favor_recall=True, include_comments=True)
    except (RecursionError, ValueError):
        return ""
    return found or ""
