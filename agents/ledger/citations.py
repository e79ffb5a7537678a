"""The sources that a receipt lists. They come from the log, so the model's answer cannot improve on them."""

from ...tools.addresses import page_of, targets_in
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
        page_of(each.evidence.target) for each in ledger.proofs("url", "download", earlier=True) if each.evidence.ok
    }
    listed = {page_of(each.url) for each in quoted}
    named = (
        Citation(
            url=each.url,
            supported=page_of(each.url) in opened,
            detail="opened" if page_of(each.url) in opened else "not opened",
        )
        for each in targets_in(answer)
        if page_of(each.url) not in listed
    )
    return tuple(dict.fromkeys([*quoted, *named]))
