"""The events for the user's answer: one for each call that the approval covers."""

from collections.abc import Collection

from .. import events as ev
from ..errors import UsageError

_LEFT_OUT = "The user left this file out, and allowed the other edits."


def approvals_for(
    question: ev.ApprovalRequested, *, allow: bool, words: str, consent: str, leave_out: Collection[str]
) -> list[ev.Approval]:
    if question.options is not None:
        return [_reply(question, allow, words)]
    if unknown := set(leave_out) - {edit.path for edit in question.edits}:
        raise UsageError(f"That approval has no edit of {min(unknown)} to leave out.")
    refusal = f"The user said no: {words}" if words else "The user said no."
    approvals: list[ev.Approval] = []
    for edit in edits_of(question):
        is_allowed = allow and edit.path not in leave_out
        approvals.append(
            ev.Approval(
                call_id=edit.call_id,
                decision="allowed" if is_allowed else "denied",
                reason=consent if is_allowed else _LEFT_OUT if allow else refusal,
                by="user",
                words="" if allow or approvals else words,
                digest=edit.digest,
            )
        )
    return approvals


def edits_of(question: ev.ApprovalRequested) -> tuple[ev.EditAsked, ...]:
    return question.edits or (ev.EditAsked(call_id=question.call_id, path="", digest=question.digest),)


def _reply(question: ev.ApprovalRequested, allow: bool, words: str) -> ev.Approval:
    """Words answer the model's question, however they were sent. A number stands for its option."""
    options = question.options or ()
    numbered = {} if words in options else {str(number): option for number, option in enumerate(options, 1)}
    words = numbered.get(words.removesuffix("."), words)
    plain = "The user leaves the choice to you." if options else "The user said yes."
    return ev.Approval(
        call_id=question.call_id,
        decision="allowed" if allow or words else "denied",
        reason=f"The user answered: {words}" if words else plain if allow else "The user said no.",
        by="user",
        words=words,
        digest=question.digest,
    )
