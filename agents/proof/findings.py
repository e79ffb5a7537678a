from dataclasses import dataclass, field

from .model import TestResult


@dataclass
class Findings:
    """What the experiment has found of one check so far. A test's message says why it stands where it does."""

    shown: list[TestResult] = field(default_factory=list)
    broken: list[TestResult] = field(default_factory=list)
    already_failing: list[TestResult] = field(default_factory=list)
    # They fail, and did not run at the start.
    new_failing: list[TestResult] = field(default_factory=list)
    # As they were, they fail on the new code. The first passed at the start, and the second did not.
    changed: list[TestResult] = field(default_factory=list)
    bent: list[TestResult] = field(default_factory=list)
    flaky: list[TestResult] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
