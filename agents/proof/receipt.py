"""The result of proving a work tree, as JSON and in words. The words are plain text, safe to print."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ...tools.common.text import counted, one_line
from ..events import Proof, RunFinished
from ..views import describe
from .verdict import Verdict

if TYPE_CHECKING:
    from .hunk_trials import HunkFindings
    from .hunks import Hunk

MAX_UNNOTICED_NAMED = 50
MAX_UNTRIED_NAMED = 20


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
    def word(self) -> str:
        """What screens call its status."""
        return describe.status_word(self.status, unproven=self.unproven)

    @property
    def summary(self) -> str:
        """It holds no outside text."""
        if self.verdict is None:
            return "only prose has changed" if self.changed else "nothing has changed"
        return describe.why_unproven(self.proof) if self.unproven else describe.proof_summary(self.proof)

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

    def as_text(self) -> str:
        passing = f"  ({self.proof.passing:,} passing)" if self.proof.passing else ""
        details = [*describe.proof_lines(self.proof), *self.hunk_lines()]
        if self.proof.checks:
            details.append(f"Ran: {one_line('; '.join(self.proof.checks), 500)}{passing}")
        if self.changed:
            details.append(f"{describe.changed_line(self.as_event())}  ({self.since})")
        return "\n".join([f"{self.word.upper()}  {self.summary}", *(f"  {line}" for line in details)])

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

    def hunk_lines(self) -> list[str]:
        if not self.hunks or self.verdict is None:
            return []
        unnoticed, untried = self.hunks.unnoticed, self.hunks.untried
        lines = [f"{'✓' if self.hunks.noticed and not (unnoticed or untried) else '-'} {self.hunk_summary}"]
        lines += _group("! No test notices", unnoticed, MAX_UNNOTICED_NAMED)
        for reason in dict.fromkeys(untried.values()):
            hunks = [hunk for hunk, why in untried.items() if why == reason]
            lines += _group(f"? No answer: {one_line(reason, 200)}", hunks, MAX_UNTRIED_NAMED)
        return lines


def _group(heading: str, hunks: Sequence["Hunk"], limit: int) -> list[str]:
    named = [f"  {one_line(hunk.place, 200)}  {hunk.text}" for hunk in hunks[:limit]]
    more = [f"  and {len(hunks) - limit:,} more"] if hunks[limit:] else []
    return [heading, *named, *more] if hunks else []


def _hunk_json(hunk: "Hunk", **more: str) -> dict[str, Any]:
    return {"path": hunk.path, "line": hunk.line, "text": hunk.text, **more}
