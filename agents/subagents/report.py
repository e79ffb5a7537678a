"""A research report, and the check of each quotation against the pages that were really fetched."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import regex

from ...tools.common.addresses import page_of, target_or_none
from ...tools.common.text import one_line
from ...tools.common.untrusted import unmarked
from ...tools.contract import Record
from ...tools.research.reading import DocumentCache
from .. import events as ev
from ..session.state import State

MIN_QUOTED_WORDS = 3

# A number keeps its sign and separators, a word its marks and hyphens, and in a script without spaces each is one.
_WORD = regex.compile(
    r"(?:(?<![\w-])[-+])?\d+(?:[.,:/]\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}]"
    r"|[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}]]+(?:-\p{L}+)*[+#]*|[\p{Sc}%^<>≤≥≠=¶]",
    regex.VERSION1,
)
# A block that ends without a full stop does not run on into the next.
_BLOCK_END = re.compile(r"(?<![.!?:\s])[^\S\n]*\n(?:\s*\n|(?=- |#|\d+\. ))")


class ResearchReport(Record):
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


def pages_read(state: State, documents: DocumentCache) -> dict[str, str]:
    """The text of each page that this subagent opened. After a resume only what it was shown is left."""
    pages: dict[str, str] = {}
    for result in state.ledger.results:
        for evidence in result.evidence:
            if evidence.kind == "url" and evidence.ok and (target := target_or_none(evidence.target)):
                kept = documents.kept(target.url)
                texts: tuple[str, ...] = (
                    (kept.title, kept.text, kept.whole) if kept and kept.digest == evidence.digest else ()
                )
                # Without the lines of addresses, which the model itself may have written.
                texts = texts or (re.sub(r"(?m)^.*://.*$", "", unmarked(result.output)),)
                known = pages.get(target.url, "")
                new = [text for text in dict.fromkeys(texts) if text not in known]
                pages[target.url] = "\n\n".join([known, *new]).strip()
    return pages


def checked(claims: Iterable[ev.Claim], pages: Mapping[str, str]) -> tuple[ev.Citation, ...]:
    """Case, spacing, punctuation and Markdown may differ. The words and numbers, and their order, may not."""
    texts: dict[str, str] = {}
    for url, text in pages.items():
        texts[page_of(url)] = texts.get(page_of(url), "") + _spaced(text)

    def fault(claim: ev.Claim) -> str:
        quote = _spaced(claim.quote)
        if page_of(claim.url) not in texts:
            return "that page was not opened"
        if len(quote.split()) < MIN_QUOTED_WORDS:
            return "the quotation is too short to check"
        return "" if quote in texts[page_of(claim.url)] else "the quotation is not in that page"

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
    raised = re.sub("[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+", r"^\g<0>", _BLOCK_END.sub(" ¶ ", text.strip()))
    plain = re.sub("[\u2010-\u2013\u2212]", "-", unicodedata.normalize("NFKC", raised).casefold().replace("\u00ad", ""))
    return f" {' '.join(_WORD.findall(plain))} "
