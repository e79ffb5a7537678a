"""What the findings of several checks amount to."""

from collections.abc import Iterable
from typing import Literal

from ..events import Proof
from .change import Change
from .syntax import syntax_errors

Verdict = Literal["verified", "unproven", "unverified"]

NO_TESTS = "no test command was found"


def combined(proofs: Iterable[Proof]) -> Proof:
    total = Proof().model_dump()
    for proof in proofs:
        for name, value in proof:
            total[name] = total[name] | value if isinstance(value, dict) else total[name] + value
    lists = {name: tuple(dict.fromkeys(value)) for name, value in total.items() if isinstance(value, tuple)}
    # One check can pass a test that another finds wrong.
    doubted = {*lists["broken"], *lists["changed_tests"], *lists["flaky"]}
    lists["shown_by"] = tuple(name for name in lists["shown_by"] if name not in doubted)
    return Proof.model_validate(total | lists)


def with_syntax_errors(proof: Proof, change: Change) -> Proof:
    """It blocks. Where tests have shown the change, a file that only a grammar rejects is taken to be sound."""
    errors = syntax_errors(change, trust_grammars=not proof.shown_by)
    return combined([Proof(broken=tuple(errors), details=errors), proof])


def verdict_of(proof: Proof, *, tests_may_change: bool = False, accepted: bool = False) -> Verdict:
    """`accepted` says that the check which the user gave for this very change has passed."""
    if proof.broken or (proof.bent and not tests_may_change):
        return "unverified"
    if proof.bent or proof.unknown or proof.faults or (proof.changed_tests and not tests_may_change):
        return "unproven"
    return "verified" if proof.shown_by or accepted else "unproven"
