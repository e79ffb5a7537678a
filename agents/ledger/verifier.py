"""What the loop asks of whoever decides that a run is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .. import events as ev
from ..proof.model import Check
from .ledger import Ledger
from .result import RequirementResult


@dataclass(frozen=True)
class Assessment:
    """How a run stands against its evidence."""

    results: Sequence[RequirementResult] = ()
    # After a change to code; and whether that change has yet to be shown.
    proof: ev.Proof | None = None
    unproven: bool = False
    citations: tuple[ev.Citation, ...] = ()

    @property
    def status(self) -> ev.Status:
        if any(each.blocks for each in self.results):
            return "unverified"
        # A researcher's quotation that failed its check is listed, but the answer need not rest on it.
        if self.unproven or any(not each.supported and not each.quote for each in self.citations):
            return "answered"
        return "verified" if any(each.requirement.met for each in self.results) else "answered"


class RunSoFar(Protocol):
    """What a verifier needs to know of the run in hand."""

    events: list[ev.Event]
    proposal: ev.ModelReply | None
    sent_back: int


class Verifier(Protocol):
    """Says what a run still owes. A session has the LedgerVerifier; a subagent owes something else."""

    async def assess(self, ledger: Ledger, answer: str) -> Assessment:
        """From the log and the project as it is. It runs nothing."""

    async def investigate(self, ledger: Ledger, run: RunSoFar, assessment: Assessment) -> Sequence[ev.Event]:
        """The next step in judging a proposed finish: a check to run, or a review. Nothing, once all is known."""

    async def changed(self, ledger: Ledger) -> Sequence[str]: ...

    async def usual_checks(self, ledger: Ledger, paths: Sequence[str] = ()) -> Sequence[Check]:
        """Those that would run the project's tests, for a change to `paths`."""
