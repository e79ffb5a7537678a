"""HTML as the text that a reader would see. It blocks.

Only what a page itself marks as its margins is left out. Extractors that guess drop dates, formulas and parameter
lists from reference pages, and say nothing.
"""

import copy
import re
from typing import Any
from urllib.parse import urljoin

from lxml import etree, html  # type: ignore[import-untyped]

from .addresses import target_or_none
from .document import Document, Link
from .text import one_line

MAX_LINKS = 2000
# A shorter page is given whole, since that costs little.
SHORT_PAGE_CHARACTERS = 3000

_UNSEEN = (
    "//title|//script|//style|//template|//svg|//iframe|//object|//annotation|//*[@hidden and @hidden!='until-found']"
    "|//*[contains(translate(@style,' ',''),'display:none') or contains(translate(@style,' ',''),'visibility:hidden')]"
)
_MARGINS = (
    ".//nav|.//*[self::header or self::footer or self::aside][not(ancestor::article or ancestor::main or .//h1)]"
    "|.//*[@role='navigation' or @role='contentinfo' or @role='search']"
)
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl article section header footer nav aside form hr"
_LINES = "div li tr br dt dd main figure figcaption caption summary address option"
_BEFORE = {"sup": "^", "del": "~~", "s": "~~", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
_AFTER = {"del": "~~ ", "s": "~~ "}
# They stand for breaks and kept spaces until the rest of the white space has been collapsed.
_PARAGRAPH, _LINE, _KEPT_LINE, _KEPT_SPACE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_BREAKS = dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH) | dict.fromkeys(_LINES.split(), _LINE)


def read_html(url: str, markup: str) -> Document:
    if (tree := _parsed(markup)) is None:
        return Document(url, "", "")
    title = " ".join((tree.findtext(".//title") or "").split())
    base = absolute(url, next(iter(tree.xpath("//base/@href")), "")) or url
    leads = _leads(tree, base)
    _drop(tree.xpath(_UNSEEN))
    links, whole = _links(tree, base, url), _text(tree)
    main = _main_text(tree) if len(whole) > SHORT_PAGE_CHARACTERS else whole
    return Document(url, title, main if len(main) * 10 > len(whole) else whole, whole, (*leads, *links))


def text_of_fragment(markup: str, *, links: bool = False) -> str:
    """With `links`, each is followed by its address."""
    if not re.search("[<&]", markup):
        return markup.strip()
    if (tree := _parsed(markup)) is None:
        return ""
    _drop(tree.xpath(_UNSEEN))
    for anchor in tree.xpath("//a[starts-with(@href, 'http')]") if links else ():
        if (address := one_line(anchor.get("href"), 300)) not in (shown := anchor.text_content()) and shown.strip():
            etree.SubElement(anchor, "span").text = f" ({address})"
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


def _drop(elements: list[Any]) -> None:
    for element in elements:
        if element.tag not in ("html", "body"):  # A page that hides all of itself shows it again by script.
            element.clear(keep_tail=True)


def _leads(tree: Any, base: str) -> list[Link]:
    """Where a page sends its reader without a link."""
    refreshes = tree.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    moved = (found[1] for each in refreshes if (found := re.search(r"""(?i)url\s*=\s*["']?([^"']+)""", each)))
    leads = [
        *(("This page has moved to", each) for each in moved),
        *(("Frame", each) for each in tree.xpath("//frame/@src|//iframe/@src")),
    ]
    return [Link(text, url) for text, href in leads[:10] if (url := absolute(base, href))]


def _links(tree: Any, base: str, own: str) -> tuple[Link, ...]:
    """Those of the main text first."""
    links: dict[str, str] = {}
    anchors = [*tree.xpath("//main//a[@href]|//article//a[@href]"), *tree.xpath("//a[@href]")]
    for anchor in [each for each in anchors if not each.get("href").startswith("#")][: MAX_LINKS * 5]:
        if (url := absolute(base, anchor.get("href"))) and url != own and not links.get(url):
            links[url] = one_line(anchor.text_content().strip() or next(iter(anchor.xpath(".//@alt")), ""), 100)
    return tuple(Link(text, url) for url, text in links.items())[:MAX_LINKS]


def _main_text(tree: Any) -> str:
    marked = tree.xpath("//main|//*[@role='main']")
    main = copy.deepcopy(marked[0] if len(marked) == 1 else tree)
    main.tail = None
    _drop(main.xpath(_MARGINS))
    return _text(main)


def _text(tree: Any) -> str:
    pieces, preformatted = [], 0
    # For each open list, its last number if it counts; for each open cell, whether it only holds words.
    numbers: list[int | None] = []
    cells: list[bool] = []
    for action, element in etree.iterwalk(tree, events=("start", "end")):
        tag, starts = element.tag, action == "start"
        preformatted += (1 if starts else -1) if tag == "pre" else 0
        if starts and tag in ("ol", "ul"):
            numbers.append(0 if tag == "ol" else None)
        elif starts and tag in ("td", "th"):
            cells.append(len(element) < 4 and element.find(".//table") is None)
        elif tag in ("ol", "ul"):
            numbers.pop()
        elif tag in ("td", "th"):
            cells.pop()
        text, gap = (element.text if starts else element.tail) or "", _BREAKS.get(tag, "")
        pieces += [
            " " if gap and cells[-1:] == [True] else gap,
            _opening(element, numbers) if starts else _AFTER.get(tag, ""),
        ]
        pieces.append(text.replace("\n", _KEPT_LINE).replace(" ", _KEPT_SPACE) if preformatted else text)
    flowing = " ".join("".join(pieces).split())
    gaps = f" ?[{_PARAGRAPH}{_LINE}][ {_PARAGRAPH}{_LINE}]*"
    broken = re.sub(gaps, lambda gap: "\n\n" if _PARAGRAPH in gap[0] else "\n", flowing)
    joined = re.sub(r"(?m)^(-|\d+\.)\n+(?!-\n)", r"\1 ", broken)  # An item whose text is a paragraph.
    return joined.replace(_KEPT_LINE, "\n").replace(_KEPT_SPACE, " ").strip()


def _opening(element: Any, numbers: list[int | None]) -> str:
    if element.tag == "li":
        if not numbers or numbers[-1] is None:
            return "- "
        numbers[-1] += 1
        return f"{numbers[-1]}. "
    if element.tag == "img":
        return f" [{alt}] " if (alt := element.get("alt", "").strip()) else ""
    return " | " if element.tag in ("td", "th") and element.getprevious() is not None else _BEFORE.get(element.tag, "")
