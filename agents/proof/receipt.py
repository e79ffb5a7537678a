"""The result of proving a work tree."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ...tools.common.text import counted
from ..events import Proof, RunFinished
from .summary import proof_summary, why_unproven
from .verdict import Verdict

if TYPE_CHECKING:
    from .hunks import Hunk, HunkFindings


@dataclass(frozen=True)
class Receipt:
    """What the tests say of the changes since a commit."""

    # The commit; empty if the repository has none.
    base: str
    changed: tuple[str, ...]
    # None if nothing needed proof.
    verdict: Verdict | None = None
    proof: Proof = field(default_factory=Proof)
    # None unless they were asked for.
    hunks: "HunkFindings | None" = None

    @property
    def status(self) -> Literal["verified", "answered", "unverified"]:
        return "answered" if self.verdict is None or self.verdict == "unproven" else self.verdict

    @property
    def unproven(self) -> bool:
        return self.verdict == "unproven"

    @property
    def summary(self) -> str:
        """It holds no outside text."""
        if self.verdict is None:
            return "only prose has changed" if self.changed else "nothing has changed"
        return why_unproven(self.proof) if self.unproven else proof_summary(self.proof)

    @property
    def since(self) -> str:
        return f"since {self.base[:7]}" if self.base else "before the first commit"

    @property
    def hunk_summary(self) -> str:
        assert self.hunks
        total = len(self.hunks.noticed) + len(self.hunks.unnoticed) + len(self.hunks.untried)
        return f"Tests notice {len(self.hunks.noticed):,} of {counted(total, 'hunk')}" if total else "No hunk of source"

    def as_event(self) -> RunFinished:
        """For a screen that draws a run's receipt. It belongs to no session, and is not stored."""
        return RunFinished(
            status=self.status, unproven=self.unproven, proof=self.proof, changed=self.changed, reason=self.summary
        )

    def as_json(self) -> dict[str, Any]:
        found = {
            "status": self.status,
            "unproven": self.unproven,
            "proof": self.proof.model_dump(),
            "changed": self.changed,
            "base": self.base or None,
        }
        if self.hunks:
            found["hunks"] = {
                "noticed": [_hunk_json(hunk, by=test) for hunk, test in self.hunks.noticed.items()],
                "unnoticed": [_hunk_json(hunk) for hunk in self.hunks.unnoticed],
                "untried": [_hunk_json(hunk, why=why) for hunk, why in self.hunks.untried.items()],
            }
        return found


def _hunk_json(hunk: "Hunk", **more: str) -> dict[str, Any]:
    return {"path": hunk.path, "line": hunk.line, "text": hunk.text, **more}
