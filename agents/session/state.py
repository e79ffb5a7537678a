"""Where a session stands, as a fold over its events. The loop keeps nothing else, so it can go on from any log."""

from dataclasses import dataclass, field

from .. import events as ev
from ..gate.exposure import Exposure
from ..ledger.guard import LoopGuard
from ..ledger.ledger import Ledger, Suspicion
from ..messages import Json
from .history import History
from .tokens import Calibration

# The name of the question whether a cloud model may review a local session.
CLOUD_REVIEW = "review_model"


class SeenFiles:
    """The digests of the files that the model has read or written, by name."""

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.EpochStarted):
            self.digests.update(event.seen)
        elif isinstance(event, ev.RuntimeMessage) and event.digest:
            self.digests[event.files[0]] = event.digest
        if not isinstance(event, ev.ToolFinished):
            return
        for evidence in event.evidence:
            if evidence.kind == "read":
                self.digests[evidence.target] = evidence.digest
            elif evidence.kind == "file" and evidence.digest:
                # An edit shows the model only its own lines, not what someone else changed around them.
                edited = evidence.facts.get("edited_from")
                if edited is None or self.digests.get(evidence.target, edited) == edited:
                    self.digests[evidence.target] = evidence.digest


@dataclass
class OpenCall:
    """A call that has no result yet."""

    made: ev.CallMade
    question: ev.ApprovalRequested | None = None
    approval: ev.Approval | None = None
    started: ev.CallStarted | None = None
    # The state of the subagent that it runs.
    subagent: "State | None" = None
    handed_over: ev.HandedOver | None = None

    @property
    def resumable(self) -> bool:
        """A subagent's steps are in the log, so its call can be taken up where it stopped."""
        return bool(self.subagent and self.subagent.run.events)


@dataclass
class Fallback:
    """How far the handing over to another model has come."""

    proposed: ev.FallbackProposed
    question: ev.ApprovalRequested | None = None
    refused: bool = False
    taken: bool = False


@dataclass
class RunState:
    """The current run, or else the last one."""

    events: list[ev.Event] = field(default_factory=list)
    replies: int = 0
    calls: int = 0
    cost: float = 0
    # Working time, without the waits for a person.
    seconds: float = 0
    # The answer with which the model wants to finish.
    proposal: ev.ModelReply | None = None
    last_answer: str = ""
    last_words: str = ""
    sent_back: int = 0
    # Unusable replies in a row.
    bad_replies: int = 0
    # By their weights.
    failed_attempts: float = 0
    # Compactions since the last reply.
    compactions: int = 0
    guard: LoopGuard = field(default_factory=LoopGuard)
    fallback: Fallback | None = None
    review_question: ev.ApprovalRequested | None = None
    report: ev.Reported | None = None
    status: ev.Status | None = None

    def apply(self, event: ev.Event) -> None:
        was_away = isinstance(event, ev.Resumed) or (isinstance(event, ev.CallEnded) and event.outcome == "unknown")
        if self.events and not was_away and not isinstance(self.events[-1], ev.ApprovalRequested):
            self.seconds += max(event.time - self.events[-1].time, 0)
        self.events.append(event)
        self.guard.apply(event)
        self.cost += (used.cost or 0) if (used := ev.spending(event)) else 0
        self.report = event if isinstance(event, ev.Reported) else self.report
        match event:
            case ev.ModelReply():
                self.replies += 1
                self.compactions = 0
                self.proposal = event if event.kind == "answer" else None
                self.last_answer = event.text if event.kind == "answer" else self.last_answer
                if event.kind != "choice" and event.text.strip():
                    self.last_words = event.text.strip()
            case ev.EpochStarted():  # Unless it is a compaction, another model or mode starts afresh.
                self.bad_replies = self.bad_replies if event.tokens else 0
                self.compactions = self.compactions + 1 if event.tokens else 0
            case ev.ToolCalled():
                self.calls += 1
                self.bad_replies = 0
            case ev.AttemptDropped():
                self.proposal, self.bad_replies, self.failed_attempts = None, 0, self.failed_attempts + event.weight
            case ev.RuntimeMessage():
                self.proposal = None
                self.sent_back += event.purpose == "unproven"
                self.bad_replies += event.purpose == "retry"
            case ev.UserMessage():
                self.proposal = None
            case ev.FallbackProposed():
                self.fallback = Fallback(event)
            case ev.FallbackTaken() if self.fallback:
                self.fallback.taken, self.sent_back, self.bad_replies, self.failed_attempts = True, 0, 0, 0
            case ev.RunFinished():
                self.status, self.fallback, self.review_question = event.status, None, None


class State:
    """All the folds over one log."""

    def __init__(self) -> None:
        self.epoch: ev.EpochStarted | None = None
        self.history = History()
        self.seen = SeenFiles()
        self.calibration = Calibration()
        self.run = RunState()
        self.ledger = Ledger(ev.RunStarted(prompt=""))
        self.open_calls: dict[str, OpenCall] = {}
        self.exposure = Exposure()
        # A subagent's question that has been put to the user.
        self.relayed: ev.ApprovalRequested | None = None
        self._review_answers: dict[str, ev.Approval] = {}
        # Where the ledger began, and the first event that a replay needs: the start of some epoch's ledger.
        self._ledger_seq = 0
        self.resume_seq = 0

    @property
    def in_run(self) -> bool:
        return bool(self.run.events) and self.run.status is None

    @property
    def question(self) -> ev.ApprovalRequested | None:
        """The approval that the run waits for."""
        of_calls = (call.question for call in self.open_calls.values() if call.question and not call.approval)
        of_fallback = self.run.fallback.question if self.run.fallback else None
        return self.relayed or self.run.review_question or next(of_calls, of_fallback)

    @property
    def handed_over(self) -> OpenCall | None:
        """The call whose result the run waits for."""
        return next((call for call in self.open_calls.values() if call.handed_over), None)

    @property
    def open_check(self) -> ev.CheckCalled | None:
        return next((call.made for call in self.open_calls.values() if isinstance(call.made, ev.CheckCalled)), None)

    def answer_on_review(self, digest: str) -> ev.Approval | None:
        """The user's holds for the session. A no because nobody could be asked holds for its run."""
        answer = self._review_answers.get(digest)
        return answer if answer and (answer.by == "user" or answer.seq > self.run.events[0].seq) else None

    def subagent(self, call_id: str) -> "State":
        call = self.open_calls[call_id]
        call.subagent = call.subagent or State()
        return call.subagent

    def carried(self) -> Json:
        """What a new epoch takes over."""
        return self.history.carried() | self.exposure.carried() | {"seen": dict(self.seen.digests)}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.SideRequest():
                return
            case ev.Rewound():
                self.run, self.seen, self.ledger = RunState(), SeenFiles(), Ledger(ev.RunStarted(prompt=""))
            case ev.RunStarted():
                self.run = RunState()
                if not event.continues:
                    self.ledger, self._ledger_seq = Ledger(event, self.ledger), event.seq
            case ev.EpochStarted():
                if self.epoch and self.epoch.model != event.model:
                    self.calibration = Calibration()
                if event.planning is not None:
                    self.ledger.planning = event.planning
                self.epoch = event
                # A replay must still pass the events that the epoch does not stand for.
                if self.seen.digests.items() <= event.seen.items() and self.ledger.suspicion == Suspicion():
                    self.resume_seq = self._ledger_seq
            case ev.ModelReply():
                self.calibration.learn(event)
            case _:
                if not self._follow_subagent(event):
                    self._follow_call(event)
        if self.run.events or isinstance(event, ev.RunStarted):
            self.run.apply(event)
        self.history.apply(event)
        self.seen.apply(event)
        self.ledger.apply(event)
        self.exposure.apply(event)

    def _follow_subagent(self, event: ev.Event) -> bool:
        match event:
            case ev.SubagentEvent():
                self.subagent(event.call_id).apply(event.event)
            case ev.ApprovalRequested() if event.subagent:
                self.relayed = event
            case ev.Approval() if self.relayed and self.relayed.call_id == event.call_id:
                asker, self.relayed = self.subagent(self.relayed.subagent), None
                asker.apply(event.model_copy(update={"call_id": event.call_id.partition(".")[2]}))
            case _:
                return False
        return True

    def _follow_call(self, event: ev.Event) -> None:
        match event:
            case ev.CallMade():
                self.open_calls[event.call_id] = OpenCall(event)
            case ev.ApprovalRequested() if event.call_id not in self.open_calls and event.name == CLOUD_REVIEW:
                self.run.review_question = event
            case ev.Approval() if (asked := self.run.review_question) and asked.call_id == event.call_id:
                self._review_answers[asked.digest], self.run.review_question = event, None
            case ev.ApprovalRequested() if event.call_id not in self.open_calls and self.run.fallback:
                self.run.fallback.question = event
            case ev.Approval() if event.call_id not in self.open_calls and self.run.fallback:
                self.run.fallback.question, self.run.fallback.refused = None, event.decision == "denied"
            case ev.ApprovalRequested():
                self.open_calls[event.call_id] = OpenCall(self.open_calls[event.call_id].made, question=event)
            case ev.Approval():
                self.open_calls[event.call_id].approval = event
            case ev.CallStarted():
                self.open_calls[event.call_id].started = event
            case ev.HandedOver():
                self.open_calls[event.call_id].handed_over = event
            case ev.CallEnded():
                del self.open_calls[event.call_id]
