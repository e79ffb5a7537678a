"""A research report, and the check of each quotation against the pages that were really fetched."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from ...tools.addresses import target_or_none
from ...tools.contract import Record
from ...tools.research.library import Library
from ...tools.text import one_line
from ...tools.untrusted import unmarked
from .. import events as ev
from ..state import State

MIN_QUOTED_WORDS = 3

# A number keeps its sign and separators, and each character of a script without spaces is a word.
_WORD = re.compile(
    r"(?:(?<![\w-])-)?\d+(?:[.,:/]\d+)*|[\u0e00-\u0eff\u3040-\u9fff]|[^\W\d_\u0e00-\u0eff\u3040-\u9fff]+|[%$€£¥<>≤≥≠=]"
)


class Report(Record):
    question: str
    summary: str
    claims: tuple[ev.Citation, ...]
    sources: tuple[str, ...]
    status: ev.Status
    cost: float

    @property
    def text(self) -> str:
        lines = [self.summary]
        for claim in self.claims:
            mark = "Supported" if claim.supported else f"UNSUPPORTED ({claim.detail})"
            lines.append(f'- {mark}: {claim.claim}\n  "{claim.quote}"\n  Source: {claim.url}')
        return "\n".join(filter(None, lines))


def pages_read(state: State, library: Library) -> dict[str, str]:
    """The text of each page that this subagent opened. After a resume only what it was shown is left."""
    pages: dict[str, str] = {}
    for result in state.ledger.results:
        for each in result.evidence:
            if each.kind == "url" and each.ok and (target := target_or_none(each.target)):
                kept = library.kept(target.url)
                texts = (kept.title, kept.text, kept.whole) if kept and kept.digest == each.digest else ()
                known = pages.get(target.url, "")
                new = [text for text in dict.fromkeys(texts or [unmarked(result.output)]) if text not in known]
                pages[target.url] = "\n".join([known, *new]).strip()
    return pages


def checked(claims: Iterable[ev.Claim], pages: Mapping[str, str]) -> tuple[ev.Citation, ...]:
    """Case, spacing, punctuation and Markdown may differ. The words and numbers, and their order, may not."""
    texts: dict[str, str] = {}
    for url, text in pages.items():
        texts[_page(url)] = texts.get(_page(url), "") + _spaced(text)

    def fault(claim: ev.Claim) -> str:
        quote = _spaced(claim.quote)
        if _page(claim.url) not in texts:
            return "that page was not opened"
        if len(quote.split()) < MIN_QUOTED_WORDS:
            return "the quotation is too short to check"
        return "" if quote in texts[_page(claim.url)] else "the quotation is not in that page"

    return tuple(
        ev.Citation(
            claim=one_line(claim.claim, 1000),
            quote=one_line(claim.quote, 1000),
            url=one_line(claim.url, 2000),
            supported=not (why := fault(claim)),
            detail=why or "quotation found",
        )
        for claim in claims
    )


def _spaced(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").replace("\u00ad", "")
    return f" {' '.join(_WORD.findall(plain))} "


def _page(url: str) -> str:
    return f"{target.site}{target.path}".rstrip("/") if (target := target_or_none(url)) else url
