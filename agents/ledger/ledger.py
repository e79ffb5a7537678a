"""The ledger as a fold over events: what was asked and planned, and what each call observed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...tools import Evidence
from ...tools.common.terms import stems
from .. import events as ev
from .result import RequirementSpec

# How far back an answer may speak of work from before its own run.
MAX_EARLIER_RESULTS = 500


@dataclass(frozen=True)
class Observation:
    """Evidence, with the result that it came in."""

    evidence: Evidence
    result: ev.CallEnded


@dataclass(frozen=True)
class Suspicion:
    """Tests that an earlier run bent or broke. A new message must not make that the state to compare with."""

    baseline: str = ""
    paths: tuple[str, ...] = ()


class Ledger:
    """What one run was asked, what it planned, and what its calls observed."""

    def __init__(self, started: ev.RunStarted, previous: "Ledger | None" = None) -> None:
        self.request = started.prompt
        self.verify = started.verify
        self.verify_always = started.verify_always
        self.verify_shared = started.verify_shared
        self.only_reviews = started.only_reviews
        self.delegated = started.delegated
        self.blocker = ""
        self.planning: bool = previous.planning if previous else False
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
        # What the review read in the request alone, and in the last finish that it could read.
        self.permissions: ev.Review | None = None
        self.review: ev.Review | None = None
        # The numbers of the last event that asked for a review of the finish, and of the last that got one.
        self.review_asked = 0
        self.review_given = 0
        self.doubt = ev.Doubted()
        # What kind of request a guided model has read it as.
        self.kind = self._gist = ""
        self._open: dict[str, ev.CallMade] = {}
        self._answers: dict[str, ev.Approval] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.blocker, self.refused, self.permissions, self.kind = "", [], None, ""
                if event.verify and (event.verify_always or not self.verify_always):
                    self.verify, self.verify_always = event.verify, event.verify_always
                if event.continues:
                    self.request += f"\n{event.prompt}"
            case ev.UserMessage():
                self.request += f"\n{event.text}"
                self.permissions = None
            case ev.PlanRecorded():
                for step in event.steps:
                    self._plan(step)
            case ev.PlanModeSet():
                self.planning = event.on
            case ev.BlockerNamed():
                self.blocker = event.reason
            case ev.Reviewed() | ev.RequestRead():
                self._note_review(event)
            case ev.RequirementAdded():
                self._require(event)
            case ev.RequirementWaived():
                self.waived.add((event.kind, event.target))
            case _:
                self._follow(event)

    def proofs(self, *kinds: str, earlier: bool = False) -> Iterator[Observation]:
        """Newest first; with `earlier`, going on into the session's previous runs."""
        for result in reversed([*self.earlier, *self.results] if earlier else self.results):
            yield from (Observation(evidence, result) for evidence in result.evidence if evidence.kind in kinds)

    @property
    def work_asked(self) -> bool | None:
        """As far as a guided model's reading says."""
        return None if self.kind in ("", "other") else self.kind != "question"

    def is_users_own(self, command: str) -> bool:
        """Whether the user wrote this very command as a check, so that the gate has nothing to ask."""
        return (command == self.verify and not self.delegated) or any(each.target == command for each in self.added)

    @property
    def actions(self) -> list[ev.CallEnded]:
        """The model's calls that could have changed the project."""
        return [result for result in self.results if result.acted and isinstance(result, ev.ToolFinished)]

    def _follow(self, event: ev.Event) -> None:
        match event:
            case ev.CallMade():
                self._open[event.call_id] = event
                self.tools_called += isinstance(event, ev.ToolCalled)
            case ev.Approval():
                self._answers[event.call_id] = event
                if event.words and event.decision == "allowed":  # The answer to the model's question.
                    self.request, self.permissions = f"{self.request}\n{event.words}", None
            case ev.CallStarted() | ev.HandedOver():
                self.baseline = self.baseline or event.before
            case ev.CallEnded():
                made, answer = self._open.pop(event.call_id, None), self._answers.pop(event.call_id, None)
                if made and answer and event.outcome == "denied":
                    self.refused.append((made, answer))
                if event.evidence or event.acted:
                    self.results.append(event)
            case ev.Doubted():
                self.doubt = event
            case ev.RunFinished():
                self._conclude(event)

    def _note_review(self, event: ev.Reviewed | ev.RequestRead) -> None:
        if isinstance(event, ev.RequestRead):
            self.kind, self._gist = event.kind, event.keywords
            may_change = event.kind in ("change", "rename", "move", "remove") and event.tests != "failing"
            self.permissions = ev.Review(suite_forbidden=event.tests == "forbidden", tests_may_change=may_change)
            return
        if event.part == "request":
            self.permissions = event.review or ev.Review()
            return
        self.review_asked = event.seq
        if event.review:
            self.review, self.review_given = event.review, event.seq
        if event.review and self.kind:
            # A small model reads a request better alone than beside its own answer.
            asked = event.review.work_asked if self.work_asked is None else self.work_asked
            # It lists a thing twice, or one that it has only seen in a list. Sent back for that, it would change it.
            saved = (f"{each.evidence.target} {each.evidence.detail}" for each in self.proofs("record"))
            words = stems(" ".join([self.request, self._gist, *saved]))
            said = (each for each in event.review.requirements if each.kind != "record" or words & stems(each.target))
            once = tuple(dict.fromkeys(map(self._as_read, said)))
            self.review = event.review.model_copy(update={"work_asked": asked, "requirements": once})

    def _as_read(self, demand: ev.Demand) -> ev.Demand:
        """What is to be done to a record counts only where the reading and the review agree."""
        agrees = demand.action == {"add": "create", "remove": "remove"}.get(self.kind, "change")
        return demand if agrees or demand.kind != "record" else demand.model_copy(update={"action": ""})

    def _conclude(self, end: ev.RunFinished) -> None:
        old = self.suspicion
        if end.proof and (end.proof.bent or end.proof.broken) and end.status not in ev.SUCCESSES:
            self.suspicion = Suspicion(old.baseline or self.baseline, tuple(dict.fromkeys([*old.paths, *end.changed])))
        elif (end.proof and end.proof.checks) or any(each.state == "waived" for each in end.excused):
            self.suspicion = Suspicion()

    def _require(self, event: ev.RequirementAdded) -> None:
        if event.by_user:
            self.added.append(RequirementSpec(event.kind, event.target, "user"))
            self.waived.discard((event.kind, event.target))
        else:
            self._plan(ev.Step(text=event.target, kind=event.kind, target=event.target))

    def _plan(self, step: ev.Step) -> None:
        dropped = (step.dropped or "").strip()
        known = next((each for each in self.steps.values() if each.wording == step.text), None)
        if step.kind and (step.target or not known):
            known = RequirementSpec(step.kind, (step.target or "").strip(), "plan", wording=step.text)
        if known:
            self.steps[known.kind, known.target] = replace(known, dropped=dropped)
