"""Sharing a budget out. Only what is spent is gone, so what a subgoal leaves returns to its parent."""

from ..config.settings import Settings
from ..session.state import RunState
from .model import Amounts, Tree

_NAMES = {"max_calls": "tool calls", "max_cost": "cost", "max_time": "working time"}


def granted_by(settings: Settings) -> Amounts:
    return {key: min(limit, 10**12) for key in _NAMES if (limit := getattr(settings, key))}


def used_by(run: RunState) -> Amounts:
    return {"max_calls": run.calls, "max_cost": run.cost, "max_time": run.seconds}


def plus(one: Amounts, other: Amounts) -> Amounts:
    """With the keys of the first."""
    return {key: amount + other.get(key, 0) for key, amount in one.items()}


def share(parent: Tree) -> Amounts:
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


def exhausted(tree: Tree) -> str:
    """What there is no more of, if anything."""
    return next((_NAMES[key] for key, limit in tree.goal.budget.items() if tree.spent[key] >= limit), "")
