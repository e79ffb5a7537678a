"""The sources that a receipt lists. They come from the log, so the model's answer cannot improve on them."""

from ...tools.addresses import target_or_none, targets_in
from ..events import Citation
from .ledger import Ledger


def citations_of(ledger: Ledger, answer: str) -> tuple[Citation, ...]:
    """The quotations that were checked, and the addresses in the answer of a run that has been on the web."""
    if not any(ledger.proofs("url", "results")):
        return ()
    quoted = [
        Citation.model_validate(each.facts)
        for result in ledger.results
        for each in result.evidence
        if each.kind == "citation"
    ]
    opened = {
        _page(each.evidence.target) for each in ledger.proofs("url", "download", earlier=True) if each.evidence.ok
    }
    listed = {_page(each.url) for each in quoted}
    named = (
        Citation(
            url=each.url,
            supported=_page(each.url) in opened,
            detail="opened" if _page(each.url) in opened else "not opened",
        )
        for each in targets_in(answer)
        if _page(each.url) not in listed
    )
    return tuple(dict.fromkeys([*quoted, *named]))


def _page(url: str) -> str:
    return f"{target.site}{target.path}".rstrip("/") if (target := target_or_none(url)) else url
