"""Everything that a run has to prove, most binding first."""

from collections.abc import Iterator

from ...tools.code.roles import language_of
from .. import events as ev
from .moment import Moment
from .runners import is_check
from .wanted import Wanted
from .wording import records
from .wording.claims import read_claims
from .wording.requests import Asked, read_request


def derive(moment: Moment, answer: str) -> Iterator[Wanted]:
    ledger, asked = moment.ledger, read_request(moment.ledger.request)
    if ledger.verify and ((ledger.verify_always and not ledger.planning) or moment.may_have_changed):
        yield Wanted("command", ledger.verify, "verify")
    yield from ledger.added
    yield from _worded(moment, answer, asked)
    if not ledger.verify and any(map(language_of, moment.changed)):
        yield Wanted("tests", source="change")
    commands = (each for each in (*ledger.added, *asked.wanted) if each.kind == "command" and not each.lenient)
    user_named_proof = ledger.verify_always or any(commands)
    if ledger.wary and not user_named_proof and moment.changed:
        yield Wanted("effect", source="change")
    for proof in reversed(list(ledger.proofs("output"))):
        if isinstance(proof.result, ev.ToolFinished) and not _check_passed(moment, proof.result):
            yield Wanted("output", proof.evidence.target, "output")


def _worded(moment: Moment, answer: str, asked: Asked) -> Iterator[Wanted]:
    """What the request, the plan and the answer call for."""
    ledger, claimed = moment.ledger, read_claims(answer, asked)
    wanted, edits, claims = list(asked.wanted), list(claimed.edits if answer else ()), list(claimed.wanted)
    if not moment.changed:
        ordered = records.record_asked_for(ledger.request)
        is_ordered, is_kept = ordered is not None, any(ledger.proofs("record", "nothing"))
        if is_ordered and records.is_one_order(ledger.request):
            wanted, claims = [], [each for each in claims if each.kind == "sent" and not each.doubtful]
        if is_ordered or is_kept:  # "I added it" then speaks of the record, and not of the project.
            wanted, edits, claims = (
                [each for each in some if each.kind != "change"] for some in (wanted, edits, claims)
            )
        if not any(ledger.proofs("nothing")):
            wanted += [Wanted("record", ordered or "")] * is_ordered
            claims += [Wanted("record", source="claim")] * records.claims_record(ledger.request, answer)
    if not ledger.planning:  # In plan mode the work is only described; what the answer claims still needs proof.
        yield from (*wanted, *ledger.steps.values(), *edits)
    yield from claims


def _check_passed(moment: Moment, result: ev.CallEnded) -> bool:
    """Whether the output is the log of a check that passed, then or since."""
    commands = {each.target for each in result.evidence if each.kind == "command"}
    checks = {command for command in commands if is_check(command, testing=True) or command == moment.ledger.verify}
    return any(
        proof.evidence.ok
        and proof.result.seq >= result.seq
        and (proof.evidence.target in checks or (checks and isinstance(proof.result, ev.CheckFinished)))
        for proof in moment.ledger.proofs("command")
    )
