"""A goal's status rests on the evidence of its own run. This is what a denial or a failed subgoal does to it."""

from collections.abc import Sequence

from ...tools import Read, ToolError
from ...tools.common.text import one_line
from .. import events as ev
from ..agent.agent import Agent
from ..events import SUCCESSES
from ..ledger.ledger import Ledger
from ..scheduling.model import Goal, GoalOutcome
from ..views.describe import call_line

MAX_DENIALS_NAMED = 3


async def denied_actions(agent: Agent) -> list[str]:
    """The model's calls that were denied in the last run, other than looks at files."""
    denied = []
    for call, _ in agent.session.state.ledger.refused:
        try:
            intents = (await agent.toolbox.bind(call.name, call.arguments)).intents
        except ToolError:  # One of Aries's own checks, which the receipt accounts for.
            continue
        if not all(isinstance(intent, Read) for intent in intents):
            denied.append(one_line(call_line(call), 100))
    return list(dict.fromkeys(denied))


def with_denials(status: ev.Status, outcome: GoalOutcome, denied: Sequence[str]) -> tuple[ev.Status, GoalOutcome]:
    """A bare answer after a denial is no success. Work that was done in another way stands."""
    if not denied:
        return status, outcome
    more = f" and {len(denied) - MAX_DENIALS_NAMED} more" if denied[MAX_DENIALS_NAMED:] else ""
    reason = f"{outcome.reason} This was denied: {'; '.join(denied[:MAX_DENIALS_NAMED])}{more}.".strip()
    is_bare = status == "answered" and not outcome.unproven
    return "blocked" if is_bare else status, outcome.model_copy(update={"reason": reason})


def with_subgoals(
    status: ev.Status, outcome: GoalOutcome, subgoals: Sequence[Goal], ledger: Ledger
) -> tuple[ev.Status, GoalOutcome]:
    failed = (goal for goal in subgoals if goal.stage not in SUCCESSES and goal.kind != "review")
    undone = next((goal for goal in failed if not _is_made_good(goal, outcome, ledger)), None)
    if status not in SUCCESSES or not undone:
        return status, outcome
    reason = f"The subgoal “{one_line(undone.text, 60)}” ended {undone.stage}, and nothing shows that it was made good."
    return "unverified", outcome.model_copy(update={"reason": reason, "unproven": False})


def _is_made_good(subgoal: Goal, outcome: GoalOutcome, ledger: Ledger) -> bool:
    """Its check passes on the final state; or the user's does, if it had none; or the lead took the work up itself."""
    met = [required for required in outcome.requirements if required.met and required.kind == "command"]
    by_user = ledger.verify_always and any(required.target == ledger.verify for required in met)
    if by_user and not subgoal.check and not subgoal.outcome.denied:
        return True
    reported = max((result.seq for result in ledger.results if result.name == "subgoals"), default=0)
    own = [each for each in ledger.results if each.seq > reported and isinstance(each, ev.ToolFinished) and each.ok]
    seen = [evidence for result in own for evidence in result.evidence if evidence.ok]
    passed = [*(required.target for required in met), *(each.target for each in seen if each.kind == "command")]
    has_acted = any(result.changed for result in own) or any(each.kind in ("record", "sent") for each in seen)
    return subgoal.check in passed or has_acted or (subgoal.kind == "research" and bool(seen))
