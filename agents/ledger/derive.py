"""Everything that a run has to prove, most binding first."""

from collections.abc import Iterator

from ...tools.code.roles import language_of
from .. import events as ev
from ..proof.commands import is_check
from .snapshot import ProjectSnapshot
from .spec import RequirementSpec
from .wording import records
from .wording.claims import read_claims
from .wording.requests import Asked, read_request


def derive(snapshot: ProjectSnapshot, answer: str) -> Iterator[RequirementSpec]:
    ledger, asked = snapshot.ledger, read_request(snapshot.ledger.request)
    if ledger.verify and ((ledger.verify_always and not ledger.planning) or snapshot.may_have_changed):
        yield RequirementSpec("command", ledger.verify, "verify")
    yield from ledger.added
    yield from _worded(snapshot, answer, asked)
    if not ledger.verify and any(map(language_of, snapshot.changed)):
        yield RequirementSpec("tests", source="change")
    commands = (each for each in (*ledger.added, *asked.wanted) if each.kind == "command" and not each.lenient)
    user_named_proof = ledger.verify_always or any(commands)
    if ledger.wary and not user_named_proof and snapshot.changed:
        yield RequirementSpec("effect", source="change")
    for proof in reversed(list(ledger.proofs("output"))):
        if isinstance(proof.result, ev.ToolFinished) and not _check_passed(snapshot, proof.result):
            yield RequirementSpec("output", proof.evidence.target, "output")


def _worded(snapshot: ProjectSnapshot, answer: str, asked: Asked) -> Iterator[RequirementSpec]:
    """What the request, the plan and the answer call for."""
    ledger, claimed = snapshot.ledger, read_claims(answer, asked)
    wanted, edits, claims = list(asked.wanted), list(claimed.edits if answer else ()), list(claimed.wanted)
    if not snapshot.changed:
        ordered = records.record_asked_for(ledger.request)
        is_ordered, is_kept = ordered is not None, any(ledger.proofs("record", "nothing"))
        if is_ordered and records.is_one_order(ledger.request):
            wanted, claims = [], [each for each in claims if each.kind == "sent" and not each.doubtful]
        if is_ordered or is_kept:  # "I added it" then speaks of the record, and not of the project.
            wanted, edits, claims = (
                [each for each in some if each.kind != "change"] for some in (wanted, edits, claims)
            )
        if not any(ledger.proofs("nothing")):
            wanted += [RequirementSpec("record", ordered or "")] * is_ordered
            claims += [RequirementSpec("record", source="claim")] * records.claims_record(ledger.request, answer)
    if not ledger.planning:  # In plan mode the work is only described; what the answer claims still needs proof.
        yield from (*wanted, *ledger.steps.values(), *edits)
    yield from claims


def _check_passed(snapshot: ProjectSnapshot, result: ev.CallEnded) -> bool:
    """Whether the output is the log of a check that passed, then or since."""
    commands = {each.target for each in result.evidence if each.kind == "command"}
    checks = {command for command in commands if is_check(command, testing=True) or command == snapshot.ledger.verify}
    return any(
        proof.evidence.ok
        and proof.result.seq >= result.seq
        and (proof.evidence.target in checks or (checks and isinstance(proof.result, ev.CheckFinished)))
        for proof in snapshot.ledger.proofs("command")
    )
