"""HTML as the text that a reader would see. It blocks.

Only what a page itself marks as its margins is left out. Extractors that guess drop dates, formulas and parameter
lists from reference pages, and say nothing.
"""

import copy
import re
from itertools import chain, islice
from typing import Any
from urllib.parse import urljoin

from lxml import etree  # type: ignore[import-untyped]

from .addresses import target_or_none
from .document import Document, Link
from .text import one_line, strip_controls

MAX_LINKS = 2000
# A shorter page is given whole, since that costs little.
SHORT_PAGE_CHARACTERS = 3000
MAX_COLUMNS = 100
# How many cells a page may gain from its merged ones, and the longest text that is said again in those.
MAX_ADDED_CELLS = 50_000
MAX_REPEATED_CHARACTERS = 60

_UNSEEN_TAGS = ("title", "script", "style", "template", "svg", "iframe", "object", "annotation")
# No XPath here uses `|` or a second `//`: libxml2 compares each node of one set with all of the other.
_HIDDEN = (
    "descendant-or-self::*[@hidden!='until-found' or @style[contains(translate(.,' ',''),'display:none')"
    " or contains(translate(.,' ',''),'visibility:hidden')]]"
)
_MARGINS = (
    "descendant::nav",
    *(f"descendant::{tag}[not(ancestor::article or ancestor::main or .//h1)]" for tag in ("header", "footer", "aside")),
    "descendant::*[@role[.='navigation' or .='contentinfo' or .='search']]",
)
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl article section header footer nav aside form hr"
_LINES = "div li tr br dt dd main figure figcaption caption summary address option"
_BEFORE = {"sup": "^", "del": "~~", "s": "~~", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
_AFTER = {"del": "~~ ", "s": "~~ "}
# They stand for breaks and kept spaces until the rest of the white space has been collapsed.
_PARAGRAPH, _LINE, _KEPT_LINE, _KEPT_SPACE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_AFTER_MARKER = "\ufdd4"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_BREAKS = dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH) | dict.fromkeys(_LINES.split(), _LINE)
_NOT_INLINE = {*_BREAKS, *_BEFORE, "td", "th", "img"}
_GAP = re.compile(f" ?[{_PARAGRAPH}{_LINE}][ {_PARAGRAPH}{_LINE}]*")
# An item whose text is a paragraph.
_LONE_MARKER = re.compile(rf"{_AFTER_MARKER}\n++(?!\S+{_AFTER_MARKER}\n)")


def read_html(url: str, markup: str) -> Document:
    if (tree := _parsed(markup)) is None:
        return Document(url, "", "")
    title = " ".join((tree.findtext(".//title") or "").split())
    base = absolute(url, next(iter(tree.xpath("//base/@href")), "")) or url
    leads = _leads(tree, base)
    _tidy(tree)
    links, whole = _links(tree, base, url), _text(tree)
    main = _main_text(tree, whole) if len(whole) > SHORT_PAGE_CHARACTERS else whole
    return Document(url, title, main if len(main) * 10 > len(whole) else whole, whole, (*leads, *links))


def text_of_fragment(markup: str, *, links: bool = False) -> str:
    """With `links`, each is followed by its address."""
    if not re.search("[<&]", markup):
        return markup.strip()
    if (tree := _parsed(markup)) is None:
        return ""
    _tidy(tree)
    for anchor in tree.xpath("//a[starts-with(@href, 'http')]") if links else ():
        if (address := one_line(anchor.get("href"), 300)) not in (shown := _content(anchor)) and shown.strip():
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
    """None if it is empty. lxml.html would call Python for each element that is touched."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(markup.encode(errors="replace"), parser)


def _content(element: Any) -> str:
    return "".join(element.itertext())


def _tidy(tree: Any) -> None:
    _drop([*tree.iter(*_UNSEEN_TAGS), *tree.xpath(_HIDDEN)])
    _unmerge(tree)


def _drop(elements: list[Any]) -> None:
    for element in elements:
        if element.tag not in ("html", "body"):  # A page that hides all of itself shows it again by script.
            element.clear(keep_tail=True)
            if element.tag in ("li", "tr", "td", "th"):  # It takes no number, row or column.
                element.tag = "span"


def _unmerge(tree: Any) -> None:
    """Give each place that a merged cell covers a cell of its own, so that the others stay under their headings."""
    room = MAX_ADDED_CELLS
    for group in dict.fromkeys(row.getparent() for row in tree.xpath("descendant::tr[*/@colspan or */@rowspan]")):
        # By column: the last row that a cell from above covers, and what stands for it.
        above: dict[int, tuple[int, str]] = {}
        for number, row in enumerate(rows := group.findall("tr")):
            if room <= 0:
                return
            above = {column: each for column, each in above.items() if each[0] >= number}
            cells = list(row.iterchildren("td", "th"))
            column, is_alone = 0, len(cells) == 1 and not above
            for cell in cells:
                while column in above:
                    cell.addprevious(_cell(above[column][1]))
                    column += 1
                width = max(min(_integer(cell.get("colspan"), 1), MAX_COLUMNS - column), 1)
                height = _integer(cell.get("rowspan"), 1) or len(rows)
                words = _repeated(cell) if (width > 1 and not is_alone) or height > 1 else ""
                for _ in range(0 if is_alone else width - 1):  # A title across the table is said once.
                    cell.addnext(_cell("←" if words is None else words))
                if height > 1 and column < MAX_COLUMNS:
                    covered = (number + height - 1, "↑" if words is None else words)
                    above |= dict.fromkeys(range(column, column + width), covered)
                column += width
            row.extend(_cell(above.get(each, (0, ""))[1]) for each in range(column, max(above, default=-1) + 1))
            room -= len(list(row.iterchildren("td", "th"))) - len(cells)


def _cell(text: str) -> Any:
    cell = etree.Element("td")
    cell.text = strip_controls(text).translate({0xFFFE: None, 0xFFFF: None})  # lxml parses these, but takes none.
    return cell


def _repeated(cell: Any) -> str | None:
    """None if it is too long."""
    if cell.find(".//table") is not None:
        return None
    alone = copy.deepcopy(cell)
    alone.tail = None
    words = " ".join(_text(alone).split())
    return words if len(words) <= MAX_REPEATED_CHARACTERS else None


def _integer(value: str | None, default: int) -> int:
    found = value and re.match(r"\s*([-+]?[0-9]{1,9})", value)
    return int(found[1]) if found else default


def _leads(tree: Any, base: str) -> list[Link]:
    """Where a page sends its reader without a link."""
    refreshes = tree.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content")
    moved = (found[1] for each in refreshes if (found := re.search(r"""(?i)url\s*=\s*["']?([^"']+)""", each)))
    leads = [
        *(("This page has moved to", each) for each in moved),
        *(("Frame", each) for each in (frame.get("src") for frame in tree.iter("frame", "iframe")) if each is not None),
    ]
    return [Link(text, url) for text, href in leads[:10] if (url := absolute(base, href))]


def _links(tree: Any, base: str, own: str) -> tuple[Link, ...]:
    """Those of the main text first."""
    links: dict[str, str] = {}
    anchors = chain(tree.xpath("descendant::a[ancestor::main or ancestor::article]"), tree.iter("a"))
    for anchor in islice((each for each in anchors if not each.get("href", "#").startswith("#")), MAX_LINKS * 5):
        if (url := absolute(base, anchor.get("href"))) and url != own and not links.get(url):
            links[url] = one_line(_content(anchor).strip() or next(iter(anchor.xpath(".//@alt")), ""), 100)
    return tuple(Link(text, url) for url, text in links.items())[:MAX_LINKS]


def _main_text(tree: Any, whole: str) -> str:
    marked = tree.xpath("descendant-or-self::*[self::main or @role='main']")
    main = copy.deepcopy(marked[0]) if len(marked) == 1 else tree
    main.tail = None
    _drop(margins := [each for path in _MARGINS for each in main.xpath(path)])
    return _text(main) if margins or main is not tree else whole


def _text(tree: Any) -> str:
    pieces, preformatted = [], 0
    # For each open list, how it counts, if it does; for each open cell, whether it only holds words.
    numbers: list[_Numbering | None] = []
    cells: list[bool] = []
    for action, element in etree.iterwalk(tree, events=("start", "end")):
        starts = action == "start"
        if (tag := element.tag) in _NOT_INLINE:
            if tag == "pre":
                preformatted += 1 if starts else -1
            elif starts and tag in ("ol", "ul"):
                numbers.append(_Numbering(element) if tag == "ol" else None)
            elif starts and tag in ("td", "th"):
                cells.append(len(element) < 4 and next(element.iter("table"), None) is None)
            elif tag in ("ol", "ul"):
                numbers.pop()
            elif tag in ("td", "th"):
                cells.pop()
            if gap := _BREAKS.get(tag):
                pieces.append(" " if cells and cells[-1] else gap)
            pieces.append(_opening(element, tag, numbers) if starts else _AFTER.get(tag, ""))
        if text := element.text if starts else element.tail:
            pieces.append(text.replace("\n", _KEPT_LINE).replace(" ", _KEPT_SPACE) if preformatted else text)
    broken = _GAP.sub(lambda gap: "\n\n" if _PARAGRAPH in gap[0] else "\n", " ".join("".join(pieces).split()))
    joined = _LONE_MARKER.sub(" ", broken).replace(_AFTER_MARKER, "")
    return joined.replace(_KEPT_LINE, "\n").replace(_KEPT_SPACE, " ").strip()


class _Numbering:
    def __init__(self, element: Any) -> None:
        self._style, self._step, first = element.get("type", ""), 1, 1
        if element.get("reversed") is not None:
            self._step, first = -1, int(element.xpath("count(li) + count(*[not(self::ol or self::ul or self::li)]/li)"))
        self._next = _integer(element.get("start"), first)

    def label(self, item: Any) -> str:
        number, style = _integer(item.get("value"), self._next), item.get("type", self._style)
        self._next, letters = number + self._step, ""
        if style in ("a", "A") and number > 0:
            while number:
                number, letter = divmod(number - 1, 26)
                letters = chr(ord("a") + letter) + letters
        elif style in ("i", "I") and 0 < number < 4000:
            for sign, worth in _ROMAN.items():
                times, number = divmod(number, worth)
                letters += sign * times
        return (letters.upper() if style.isupper() else letters) or str(number)


def _opening(element: Any, tag: str, numbers: list[_Numbering | None]) -> str:
    if tag == "li":
        return f"{f'{numbers[-1].label(element)}.' if numbers and numbers[-1] else '-'}{_AFTER_MARKER} "
    if tag == "img":
        return f" [{alt}] " if (alt := element.get("alt", "").strip()) else ""
    if tag in ("td", "th"):
        return "" if next(element.itersiblings("td", "th", preceding=True), None) is None else " | "
    return _BEFORE.get(tag, "")
