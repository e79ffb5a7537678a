"""Comparing requirements with evidence when the model wants to finish."""

from .. import events as ev
from ..messages import new_call_id
from .ledger import Ledger


def check_call(command: str) -> ev.CheckCalled:
    return ev.CheckCalled(call_id=new_call_id(), name="bash", arguments={"command": command}, by_user=True)


def requirements(ledger: Ledger) -> list[ev.Requirement]:
    if not ledger.verify or not (ledger.verify_always or ledger.changed):
        return []
    proof = ledger.last_proof("command", ledger.verify)
    fresh = proof is not None and not (ledger.actions and ledger.actions[-1].seq > proof.result.seq)
    detail = "not run" if proof is None else proof.evidence.detail if fresh else "stale"
    return [
        ev.Requirement(
            kind="command", target=ledger.verify, met=bool(proof and fresh and proof.evidence.ok), detail=detail
        )
    ]
