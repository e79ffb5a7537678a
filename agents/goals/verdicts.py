"""A goal's status rests on the evidence of its own run. This is what a denial or a failed subgoal does to it."""

from collections.abc import Mapping, Sequence

from ...tools import Read, ToolError
from ...tools.code.roles import is_test
from ...tools.common.text import one_line
from .. import events as ev
from ..agent.agent import Agent
from ..events import SUCCESSES
from ..gate.verdict import BY_RULE
from ..ledger.ledger import Ledger
from ..proof.commands import is_check
from ..scheduling.model import EXPIRED, Goal, GoalOutcome, Tree
from ..views.describe import call_line
from .shared_checks import shares_check

MAX_DENIALS_NAMED = 3


async def denied_actions(agent: Agent) -> dict[str, bool]:
    """The model's calls that were denied in the last run, other than looks at files, as `Goal.denied` has them."""
    denied = {}
    for call, answer in agent.session.state.ledger.refused:
        try:
            intents = (await agent.toolbox.bind(call.name, call.arguments)).intents
        except ToolError:  # Aries's own experiment, which the receipt accounts for.
            continue
        if isinstance(call, ev.ToolCalled) and not all(isinstance(intent, Read) for intent in intents):
            is_users = (answer.by == "user" and not answer.words) or answer.reason.startswith((BY_RULE, EXPIRED))
            denied[one_line(call_line(call), 100)] = is_users
    return denied


def with_denials(
    status: ev.Status, outcome: GoalOutcome, denied: Mapping[str, bool], *, is_whole: bool, has_acted: bool
) -> tuple[ev.Status, GoalOutcome]:
    """What the user has refused leaves the whole goal undone. Any other denial does if nothing else was done."""
    if not denied:
        return status, outcome
    more = f" and {len(denied) - MAX_DENIALS_NAMED} more" if len(denied) > MAX_DENIALS_NAMED else ""
    reason = f"{outcome.reason} This was denied: {'; '.join(list(denied)[:MAX_DENIALS_NAMED])}{more}.".strip()
    if status in SUCCESSES and ((is_whole and any(denied.values())) or not has_acted):
        return "blocked", outcome.model_copy(update={"reason": reason, "unproven": False})
    return status, outcome.model_copy(update={"reason": reason})


def checks_owed(tree: Tree, users_check: str) -> list[ev.RequirementAdded]:
    """Those of its subgoals that no merge has been held to: of one that failed, or that several have shared."""
    owed = (
        child.goal.check
        for child in tree.children
        if _has_failed(child.goal) or shares_check(child.goal.check, child.goal, tree, users_check)
        if not child.goal.denied
    )
    return [ev.RequirementAdded(kind="command", target=check, by_user=False) for check in dict.fromkeys(owed) if check]


def with_subgoals(
    status: ev.Status, outcome: GoalOutcome, subgoals: Sequence[Goal], ledger: Ledger
) -> tuple[ev.Status, GoalOutcome]:
    undone = next((goal for goal in subgoals if _has_failed(goal) and not _is_made_good(goal, outcome, ledger)), None)
    if status not in SUCCESSES or not undone:
        return status, outcome
    reason = f"The subgoal “{one_line(undone.text, 60)}” ended {undone.stage}, and nothing shows that it was made good."
    return "unverified", outcome.model_copy(update={"reason": reason, "unproven": False})


def own_results(ledger: Ledger) -> list[ev.CallEnded]:
    """Of the lead's own calls since its subgoals ended."""
    reported = max((result.seq for result in ledger.results if result.name == "subgoals"), default=0)
    return [each for each in ledger.results if each.seq > reported and isinstance(each, ev.ToolFinished)]


def _has_failed(subgoal: Goal) -> bool:
    return subgoal.stage not in SUCCESSES and subgoal.kind != "review"


def _is_made_good(subgoal: Goal, outcome: GoalOutcome, ledger: Ledger) -> bool:
    """For a run that has succeeded, and so has passed the checks that it owed."""
    own = own_results(ledger)
    seen = [evidence for result in own for evidence in result.evidence if evidence.ok]
    has_acted = any(result.changed for result in own) or any(each.kind in ("record", "sent") for each in seen)
    if has_acted or (subgoal.kind == "research" and seen):
        return True
    # A teammate may have done it. But tests that passed from the start say nothing of that.
    step = ledger.steps.get(("command", subgoal.check))
    check = (subgoal.check if step and not step.dropped else "") if subgoal.check else ledger.verify
    have_turned = bool(outcome.proof and outcome.proof.shown_by) and not any(map(is_test, outcome.changed))
    is_telling = have_turned or (bool(subgoal.check) and not is_check(check, testing=True))
    return bool(check and outcome.changed) and is_telling and not subgoal.denied
