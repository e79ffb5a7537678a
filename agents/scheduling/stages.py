"""How a goal moves from stage to stage, and what is left of its budget. Only the tree that is given changes."""

import time

from ...tools.common.text import one_line
from .. import events as ev
from ..config.settings import Settings
from ..errors import ConflictError
from ..events import SUCCESSES
from .model import JOBS, Amounts, Goal, GoalMessage, GoalOutcome, Tree

MAX_MESSAGES = 100


def queue(goal: Goal, note: str = "", *, wait: float = 0) -> None:
    goal.stage, goal.turn, goal.note, goal.worker = "queued", goal.turn + 1, note, ""
    goal.due = time.time() + wait if wait else 0


def end(goal: Goal, status: ev.Status, outcome: GoalOutcome) -> None:
    if status != "interrupted" and (late := [each.text for each in goal.messages if each.time not in goal.heard]):
        reason = f"{outcome.reason} Its model never got your message “{one_line(late[0], 100)}”."
        outcome = outcome.model_copy(update={"reason": reason.strip()})
    goal.stage, goal.outcome, goal.worker, goal.paused, goal.cancelled = status, outcome, "", False, False


def advance(tree: Tree) -> None:
    """Draw the consequences of a change: start what is now ready, and give up what never can be."""
    for child in tree.children:
        advance(child)
    goal = tree.goal
    # A worker has to wind up a run that it has in hand, take back a merge that was cut off, or tell a peer.
    needs_worker = goal.stage == "running" or (goal.stage == "queued" and (goal.trial or goal.task))
    if goal.cancelled and not needs_worker:
        end(goal, "interrupted", GoalOutcome(reason="It was cancelled."))
    if goal.stage != "split":
        return
    for child in tree.children:  # Each comes after those that it waits for.
        if child.goal.stage != "held":
            continue
        needed = [tree[name].goal for name in child.goal.after]
        if failed := next((other for other in needed if other.is_over and other.stage not in SUCCESSES), None):
            reason = f"It needs “{one_line(failed.text, 60)}”, which ended {failed.stage}."
            end(child.goal, "blocked", GoalOutcome(reason=reason))
        elif all(other.is_over for other in needed):
            child.goal.budget = add_amounts(budget_share(tree), child.spent)
            _start(child)
    if all(child.goal.is_over for child in tree.children):
        queue(goal)


def pause(tree: Tree) -> None:
    _check_open(tree)
    for node in tree:
        node.goal.paused = not node.goal.is_over


def cancel(tree: Tree) -> None:
    _check_open(tree)
    for node in tree:
        if not node.goal.is_over:
            node.goal.cancelled, node.goal.paused = True, False
            if node.goal.stage == "queued":  # Whatever it was waiting for.
                queue(node.goal)


def tell(tree: Tree, text: str) -> None:
    _check_open(tree)
    if tree.goal.cron or tree.goal.peer or tree.goal.text in JOBS:
        raise ConflictError("A schedule, a peer's goal and a job such as /dream take no messages.")
    if len(tree.goal.messages) >= MAX_MESSAGES:
        raise ConflictError(f"Goal {tree.goal.id} has had the limit of {MAX_MESSAGES} messages.")
    tree.goal.messages += (GoalMessage(text=text),)


def resume(root: Tree, tree: Tree) -> None:
    """Lift a pause; or go on with a goal that has ended badly, on a fresh budget."""
    if any(node.goal.paused for node in tree):
        for node in tree:
            node.goal.paused = False
        tree.goal.fired = time.time()
        return
    if not tree.goal.is_over or tree.goal.stage in SUCCESSES:
        raise ConflictError(f"Goal {tree.goal.id} is {tree.status}, and neither paused nor failed.")
    if tree is not root:
        raise ConflictError(f"A subgoal goes on with its goal: resume {root.goal.id}.")
    if not all(node.goal.is_over for node in tree):
        raise ConflictError("Its subgoals are still being stopped. Try again in a moment.")
    for goal in (node.goal for node in tree if node.goal.stage not in SUCCESSES):
        goal.setback = goal.setback or goal.outcome.reason
        goal.stage, goal.replans, goal.task, goal.outcome = "held", 0, None, GoalOutcome()
        goal.left, goal.conflicts, goal.denied = (), (), {}
    tree.goal.budget = add_amounts({key: tree.goal.flags[key] for key in tree.goal.budget}, tree.spent)
    _start(tree)


def _start(tree: Tree) -> None:
    if tree.goal.cron:
        tree.goal.stage, tree.goal.fired = "scheduled", time.time()
    elif tree.children:
        tree.goal.stage = "split"
        advance(tree)
    else:
        queue(tree.goal)


def _check_open(tree: Tree) -> None:
    if tree.goal.is_over or tree.goal.cancelled:
        raise ConflictError(f"Goal {tree.goal.id} has already ended {tree.status}.")


_LIMIT_NAMES = {"max_calls": "tool calls", "max_cost": "cost", "max_time": "working time"}


def limits_of(settings: Settings) -> Amounts:
    return {key: min(limit, 10**12) for key in _LIMIT_NAMES if (limit := getattr(settings, key))}


def add_amounts(one: Amounts, other: Amounts) -> Amounts:
    """With the keys of the first."""
    return {key: amount + other.get(key, 0) for key, amount in one.items()}


def budget_share(parent: Tree) -> Amounts:
    """For a subgoal that starts now: as much as for each that is still to come, and for the parent's own end."""
    shares = 1 + sum(child.goal.stage == "held" for child in parent.children)
    free = {}
    for key, limit in parent.goal.budget.items():
        taken = (
            child.spent[key] if child.goal.is_over or child.goal.stage == "held" else child.goal.budget.get(key, 0)
            for child in parent.children
        )
        free[key] = max(limit - parent.goal.spent.get(key, 0) - sum(taken), 0) / shares
    return {key: int(amount) if key == "max_calls" else amount for key, amount in free.items()}


def limits_for_run(tree: Tree) -> Amounts:
    """The settings for the goal's current run, which counts from its own start."""
    goal, spent = tree.goal, tree.spent
    others = {key: spent[key] - goal.spent.get(key, 0) + goal.settled.get(key, 0) for key in goal.budget}
    left = {key: limit - others[key] for key, limit in goal.budget.items()}
    # A limit of nothing would be taken for none.
    return {key: max(int(amount), 0) if key == "max_calls" else max(amount, 1e-9) for key, amount in left.items()}


def exhausted_budget(tree: Tree) -> str:
    """What there is no more of, if anything."""
    return next((_LIMIT_NAMES[key] for key, limit in tree.goal.budget.items() if tree.spent[key] >= limit), "")
