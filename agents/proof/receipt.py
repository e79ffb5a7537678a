"""The result of proving a work tree, and its words. Plain text, safe to print."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .. import describe
from ..events import Proof
from .verdict import Verdict


@dataclass(frozen=True)
class Receipt:
    """What the tests say of the changes since a commit."""

    # The commit; empty if the repository has none.
    base: str
    changed: tuple[str, ...]
    # None if nothing needed proof.
    verdict: Verdict | None = None
    proof: Proof = field(default_factory=Proof)

    @property
    def status(self) -> Literal["verified", "answered", "unverified"]:
        return "answered" if self.verdict is None or self.verdict == "unproven" else self.verdict

    @property
    def unproven(self) -> bool:
        return self.verdict == "unproven"

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "unproven": self.unproven,
            "proof": self.proof.model_dump(),
            "changed": self.changed,
            "base": self.base or None,
        }

    def lines(self) -> list[str]:
        word = describe.status_word(self.status, unproven=self.unproven).upper()
        return [f"{word}  {describe.proof_summary(self.proof)}", *describe.proof_lines(self.proof)]
