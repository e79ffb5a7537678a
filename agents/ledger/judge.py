"""What follows when the model wants to finish: a check, a sending back, or the end."""

from collections.abc import Sequence

from ...tools.common.text import one_line
from .. import events as ev
from ..messages import new_call_id
from .ledger import Ledger
from .result import RequirementResult
from .verifier import Assessment

# The check itself may be what kills the process.
MAX_LOST_CHECKS = 3
MAX_SENT_BACK = 2

# Latin, full-width, Arabic and Greek.
_QUESTION_MARKS = ("?", "\uff1f", "\u061f", "\u037e")


def is_question(text: str) -> bool:
    return text.rstrip(" \t\r\n!*_\"')\u201d").endswith(_QUESTION_MARKS)


def check_call(command: str, *, by_user: bool) -> ev.CheckCalled:
    return ev.CheckCalled(call_id=new_call_id(), name="bash", arguments={"command": command}, by_user=by_user)


def without_lost_checks(events: Sequence[ev.Event], ledger: Ledger) -> list[ev.Event]:
    """So that one which a kill has cut off is made again. Any command but the run's own check may have effects."""
    lost = {event.call_id for event in events if isinstance(event, ev.CheckFinished) and event.outcome == "unknown"}
    calls = (event for event in events if isinstance(event, ev.CheckCalled) and event.call_id in lost)
    safe = [call for call in calls if call.name == ev.PROVE or call.arguments.get("command") == ledger.verify]
    return [event for event in events if event not in safe[:MAX_LOST_CHECKS]]


def next_check(
    results: Sequence[RequirementResult], ledger: Ledger, since_proposal: Sequence[ev.Event]
) -> ev.CheckCalled | None:
    calls = (event for event in since_proposal if isinstance(event, ev.CheckCalled) and event.name == "bash")
    made = [call.arguments["command"] for call in calls]
    for result in results:
        # Once for each proposal, and once more if the project changed under it.
        if result.blocks and result.check and made.count(result.check) < 1 + (result.requirement.state == "stale"):
            return check_call(result.check, by_user=ledger.is_users_own(result.check))
    return None


def sending_back(assessment: Assessment, ledger: Ledger, answer: str) -> ev.RuntimeMessage | None:
    """None if the model can do nothing about what is missing, or has only asked the user something."""
    mendable = [result for result in assessment.results if result.blocks and result.advice]
    only_asks = is_question(answer) and not ledger.actions and all(r.requirement.source != "claim" for r in mendable)
    if not mendable or only_asks:
        return None
    missing = "\n".join(dict.fromkeys(f"- {result.advice}" for result in mendable))
    names = ", ".join(f"{each.requirement.target} ({each.requirement.detail})" for each in mendable)
    return ev.RuntimeMessage(
        text=f"Aries checked, and the job is not done:\n{missing}\nMend this and answer again, or call `blocked`.",
        purpose="unproven",
        summary=f"Sent back: {one_line(names, 200)}",
    )
