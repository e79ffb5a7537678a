from dataclasses import dataclass
from enum import IntEnum

from .rules import MAX_RULE_CHARACTERS

BY_RULE = "A rule of the user's forbids"
PLAN_MODE = "Plan mode is on, so nothing may be changed. Describe what you would do; the user can then switch modes."


class Decision(IntEnum):
    """In order of strictness."""

    ALLOW = 0
    ASK = 1
    # Only a person can answer: yolo mode does not.
    INSIST = 2
    DENY = 3


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    reason: str
    # For a question: the rules that would spare it next time, if there are any.
    rules: tuple[str, ...] = ()
    # What it does to git that cannot be undone.
    warning: str = ""
    # Where it sends data.
    destinations: tuple[str, ...] = ()


def offer(rule: str) -> tuple[str, ...]:
    return (rule,) if rule.isprintable() and len(rule) <= MAX_RULE_CHARACTERS and rule[0] != " " else ()
