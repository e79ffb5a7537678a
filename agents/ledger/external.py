"""Evidence of pages opened and messages sent, and of a long output having been read."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePosixPath

from ...tools.common.addresses import page_of
from ...tools.common.text import one_line
from .effects import Effect, effects_of, programs_in
from .ledger import Ledger
from .result import RequirementResult, RequirementSpec, found
from .terms import is_among, terms_of, words_of

_MAIL_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w")
_READERS = frozenset(
    {"cat", "head", "tail", "grep", "rg", "sed", "awk", "sort", "cut", "jq", "python", "python3", "wc"}
)


def judge_outside(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    """For the kinds `url` and `sent`."""
    return _judge_sent(spec, ledger) if spec.kind == "sent" else _judge_url(spec, ledger)


def judge_output(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    saved = PurePosixPath(spec.target)
    for each in ledger.proofs("read", "search", "command"):
        evidence = each.evidence
        if evidence.kind == "command":
            seen = saved.name in evidence.target and bool(programs_in(evidence.target) & _READERS)
        else:
            seen = evidence.target in (str(saved), str(saved.parent))
        if seen:
            return found(spec, "met", "read", each.result)
    origin = next(each.result for each in ledger.proofs("output") if each.evidence.target == spec.target)
    advice = f"You saw only the start and end of a long output. Read or search {saved}"
    return found(spec, "missing", "long output, not read", origin, advice=advice)


def _judge_url(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    tries = [
        each
        for each in effects_of(ledger, "url", "download", earlier=spec.source == "claim")
        if not spec.target or page_of(spec.target) == page_of(each.evidence.target)
    ]
    if done := next((each for each in tries if each.evidence.ok), None):
        return found(spec, "met", "opened" if done.evidence.kind == "url" else "downloaded", done.result)
    return _missing(spec, "tried, and failed" if tries else "not opened", tries)


def _judge_sent(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    messages = effects_of(ledger, "sent", earlier=spec.source == "claim")
    recipients = _recipients(spec.target, ledger, messages)
    sent: list[Effect] = []
    for recipient in recipients:
        tries = [each for each in messages if _is_to(recipient, each)]
        if not (done := [each for each in tries if each.evidence.ok]):
            detail = (tries[0].evidence.detail or "tried, and failed") if tries else "not sent"
            return _missing(spec, f"{detail}: {recipient}" if recipients[1:] else detail, tries)
        sent.append(done[0])
    to = one_line(", ".join(dict.fromkeys(each.evidence.target for each in sent)), 200)
    return found(spec, "met", "sent" if "@" in spec.target else f"sent to {to}", sent[0].result)


def _missing(spec: RequirementSpec, detail: str, tries: Sequence[Effect]) -> RequirementResult:
    advice = f"{spec.target or spec.wording or spec.kind}: {detail}."
    return found(spec, "missing", detail, tries[0].result if tries else None, advice=advice)


def _recipients(target: str, ledger: Ledger, messages: Sequence[Effect]) -> list[str]:
    """The addresses or names in `target` that each need a message. An empty one stands for anybody."""
    if addresses := _MAIL_ADDRESS.findall(target):
        return addresses
    words = words_of(target)
    names = [" ".join(run) for is_name, run in groupby(words, lambda word: word[0].isupper()) if is_name]
    if not names:  # Several words with no name describe somebody, as "my landlord" does, and no address shows that.
        return ["" if words[1:] else target]
    pieces = [piece.strip() for piece in re.split(r"[,;&+]", target)]
    if pieces[1:] and all(piece.istitle() for piece in pieces):
        return pieces
    # Not every capital starts a name, so only those are told apart that an address bears out.
    seen = " ".join([ledger.request, *(each.evidence.target for each in messages)])
    known = [term for address in _MAIL_ADDRESS.findall(seen) for term in terms_of(address.partition("@")[0])]
    return [name for name in names if any(is_among(term, known) for term in terms_of(name))] or [" ".join(names)]


def _is_to(recipient: str, message: Effect) -> bool:
    addresses = _MAIL_ADDRESS.findall(message.evidence.target.lower())
    if "@" in recipient:
        return recipient.lower() in addresses
    # Without the top-level domain, which says nothing of whose address it is.
    own = terms_of(" ".join([*(each.rpartition(".")[0] or each for each in addresses), _names_in(message)]))
    wanted = terms_of(recipient)
    return not wanted or "".join(wanted) in own or any(is_among(term, own) for term in wanted)


def _names_in(message: Effect) -> str:
    return " ".join(message.evidence.facts.get("names", ()))
