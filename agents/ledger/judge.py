"""What follows when the model wants to finish: a check, a sending back, or the end."""

from collections.abc import Sequence

from ...tools.text import one_line
from .. import events as ev
from .ledger import Ledger
from .ledger_verifier import check_call
from .result import RequirementResult
from .wording.claims import read_claims
from .wording.requests import read_request

MAX_SENT_BACK = 2


def next_check(
    findings: Sequence[RequirementResult], ledger: Ledger, since_proposal: Sequence[ev.Event]
) -> ev.CheckCalled | None:
    made = [event.arguments["command"] for event in since_proposal if isinstance(event, ev.CheckCalled)]
    for finding in findings:
        # Once for each proposal, and once more if the project changed under it.
        if finding.blocks and finding.check and made.count(finding.check) < 1 + (finding.requirement.state == "stale"):
            by_user = finding.check == ledger.verify and not ledger.delegated
            by_user |= any(each.target == finding.check for each in ledger.added)
            return check_call(finding.check, by_user=by_user)
    return None


def sending_back(findings: Sequence[RequirementResult], ledger: Ledger, answer: str) -> ev.RuntimeMessage | None:
    """None if the model can do nothing about what is missing, or has only asked the user something."""
    mendable = [finding for finding in findings if finding.blocks and finding.advice]
    if not mendable or (not ledger.actions and read_claims(answer, read_request(ledger.request)).only_asks):
        return None
    missing = "\n".join(f"- {finding.advice}" for finding in mendable)
    names = ", ".join(f"{each.requirement.target} ({each.requirement.detail})" for each in mendable)
    return ev.RuntimeMessage(
        text=f"Aries checked, and the job is not done:\n{missing}\nMend this and answer again, or call `blocked`.",
        purpose="unproven",
        summary=f"Sent back: {one_line(names, 200)}",
    )


def status_of(findings: Sequence[RequirementResult]) -> ev.Status:
    if any(finding.blocks for finding in findings):
        return "unverified"
    if any(finding.requirement.kind == "effect" for finding in findings):
        return "answered"
    return "verified" if any(finding.requirement.met for finding in findings) else "answered"
