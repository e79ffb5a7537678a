"""Which subgoals cannot be held to a passing check, since it also covers their teammates' work."""

from ..proof.commands import same_check
from ..proof.model import Check
from ..scheduling.model import Goal, Tree


def shares_check(check: str, goal: Goal, team: Tree, users_check: str) -> bool:
    """Whether a teammate does the same kind of work, and `check` is theirs too, the user's, or the project's suite."""
    others = (node.goal for node in team if node.goal.parent and node.goal.id not in (goal.id, team.goal.id))
    teammates = [other for other in others if other.kind == goal.kind or other.peer]
    rivals = filter(None, [users_check, *(other.check for other in teammates)])
    is_common = not check or any(same_check(Check(check), Check(rival)) for rival in rivals)
    return bool(goal.parent and teammates) and is_common
