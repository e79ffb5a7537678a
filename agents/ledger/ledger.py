"""The ledger as a fold over events."""

from dataclasses import dataclass

from ...tools import Evidence
from .. import events as ev


@dataclass(frozen=True)
class Proof:
    """Evidence, with the call that it came from."""

    evidence: Evidence
    result: ev.CallEnded


class Ledger:
    def __init__(self, started: ev.RunStarted) -> None:
        self.request = started.prompt
        self.verify = started.verify
        self.verify_always = started.verify_always
        self.plan: ev.PlanRecorded | None = None
        self.blocker = ""
        self.proofs: list[Proof] = []
        # The model's calls that could have changed the project.
        self.actions: list[ev.ToolFinished] = []

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.blocker = ""
                if event.verify and (event.verify_always or not self.verify_always):
                    self.verify, self.verify_always = event.verify, event.verify_always
            case ev.PlanRecorded():
                self.plan = event
            case ev.BlockerNamed():
                self.blocker = event.reason
            case ev.CallEnded():
                self.proofs += [Proof(evidence, event) for evidence in event.evidence]
                if isinstance(event, ev.ToolFinished) and event.acted:
                    self.actions.append(event)

    @property
    def changed(self) -> bool:
        return any(not action.after or action.before != action.after for action in self.actions)

    def last_proof(self, kind: str, target: str) -> Proof | None:
        wanted = (kind, target.strip())
        return next((p for p in reversed(self.proofs) if (p.evidence.kind, p.evidence.target.strip()) == wanted), None)
