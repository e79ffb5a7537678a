"""The ledger as a fold over events: what was asked and planned, and what each call observed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...tools import Evidence
from .. import events as ev
from .spec import RequirementSpec

# How far back an answer may speak of work from before its own run.
MAX_EARLIER_RESULTS = 500
NO_PROOF = "no proof"


@dataclass(frozen=True)
class Proof:
    """Evidence, with the result that it came in."""

    evidence: Evidence
    result: ev.CallEnded


@dataclass(frozen=True)
class Suspicion:
    """Tests that an earlier run weakened. A new message must not make that the state to compare with."""

    baseline: str = ""
    paths: tuple[str, ...] = ()
    request: str = ""


class Ledger:
    def __init__(self, started: ev.RunStarted, previous: "Ledger | None" = None) -> None:
        self.request = started.prompt
        self.verify = started.verify
        self.verify_always = started.verify_always
        self.delegated = started.delegated
        self.known_tests = started.known_tests
        self.blocker = ""
        self.planning: bool = previous.planning if previous else False
        # The model is a weak one, whose new code is wrong too often to be taken on trust.
        self.wary: bool = previous.wary if previous else False
        # Every step that any plan gave a proof, so that a new plan cannot lose one.
        self.steps: dict[tuple[str, str], RequirementSpec] = {}
        self.added: list[RequirementSpec] = []
        self.waived: set[tuple[str, str]] = set()
        # The project's fingerprint before the first call that could change it.
        self.baseline = ""
        self.suspicion: Suspicion = previous.suspicion if previous else Suspicion()
        self.results: list[ev.CallEnded] = []
        self.earlier: list[ev.CallEnded] = (
            [*previous.earlier, *previous.results][-MAX_EARLIER_RESULTS:] if previous else []
        )
        self.refused: list[tuple[ev.CallMade, ev.Approval]] = []
        self.tools_called = 0
        # The sentences and documents among the arguments of the model's calls, such as a message's text.
        self.texts: list[str] = []
        self._open: dict[str, ev.CallMade] = {}
        self._answer: ev.Approval | None = None

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.blocker, self.refused = "", []
                if event.verify and (event.verify_always or not self.verify_always):
                    self.verify, self.verify_always = event.verify, event.verify_always
                if event.continues:
                    self.request += f"\n{event.prompt}"
            case ev.UserMessage():
                self.request += f"\n{event.text}"
            case ev.PlanRecorded():
                for step in event.steps:
                    self._plan(step)
            case ev.PlanModeSet():
                self.planning = event.on
            case ev.BlockerNamed():
                self.blocker = event.reason
            case ev.EpochStarted():
                self.wary = event.mode == "guided"
            case ev.RequirementAdded():
                self.added.append(RequirementSpec(event.kind, event.target, "user"))
                self.waived.discard((event.kind, event.target))
            case ev.RequirementWaived():
                self.waived.add((event.kind, event.target))
            case _:
                self._follow(event)

    def proofs(self, *kinds: str, earlier: bool = False) -> Iterator[Proof]:
        """Newest first; with `earlier`, going on into the session's previous runs."""
        for result in reversed([*self.earlier, *self.results] if earlier else self.results):
            yield from (Proof(evidence, result) for evidence in result.evidence if evidence.kind in kinds)

    @property
    def actions(self) -> list[ev.CallEnded]:
        """The model's calls that could have changed the project."""
        return [result for result in self.results if result.acted and isinstance(result, ev.ToolFinished)]

    def _follow(self, event: ev.Event) -> None:
        match event:
            case ev.CallMade():
                self._open[event.call_id] = event
                self.tools_called += isinstance(event, ev.ToolCalled)
                values = (value for name, value in event.arguments.items() if name != "command")
                self.texts += [value for value in values if isinstance(value, str) and " " in value]
            case ev.Approval():
                self._answer = event
            case ev.CallStarted() | ev.HandedOver():
                self.baseline = self.baseline or event.before
            case ev.CallEnded():
                made = self._open.pop(event.call_id, None)
                if made and self._answer and event.outcome == "denied":
                    self.refused.append((made, self._answer))
                if event.evidence or event.acted:
                    self.results.append(event)
            case ev.RunFinished():
                self._conclude(event)

    def _conclude(self, end: ev.RunFinished) -> None:
        checks, old = [each for each in (*end.requirements, *end.excused) if each.kind == "command"], self.suspicion
        if any(each.detail.startswith(NO_PROOF) for each in checks):
            paths = tuple(dict.fromkeys([*old.paths, *end.changed]))
            self.suspicion = Suspicion(old.baseline or self.baseline, paths, old.request or self.request)
        elif any(each.state == "waived" or (each.met and each.detail == "exit 0") for each in checks):
            self.suspicion = Suspicion()

    def _plan(self, step: ev.Step) -> None:
        dropped = (step.dropped or "").strip()
        known = next((each for each in self.steps.values() if each.wording == step.text), None)
        if step.kind and (step.target or not known):
            known = RequirementSpec(step.kind, (step.target or "").strip(), "plan", wording=step.text)
        if known:
            self.steps[known.kind, known.target] = replace(known, dropped=dropped)
