"""One change to the project, from its survey to its last edit, as its events tell it."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from ....tools.contract import Record
from ... import events as ev
from ...messages import Json
from ...repair.patch import Patch, fingerprint
from ...repair.sites import Site
from ...repair.survey import Survey
from ...repair.trial import TrialResult

_PATCH = TypeAdapter(Patch)


class EditTarget(Record):
    """What a reply is to be the code for."""

    path: str
    # Of the text that the model was shown.
    digest: str = ""
    # For a repair: the function, and the rows of it that were shown.
    function: str = ""
    rows: tuple[int, ...] = ()
    # The one line of it that is asked about, whose corrections come as JSON.
    site: Site | None = None
    line: str = ""
    # The files to ask for after this one.
    then: tuple[str, ...] = ()
    # What has been written so far.
    patch: Patch = ()
    # The definitions that are to go, and those that may move here or away.
    unwanted: tuple[str, ...] = ()
    moving: tuple[str, ...] = ()
    temperature: float = 0
    max_tokens: int = 0


class CandidateDraft(Record):
    """What a reply came to."""

    # Each is a whole patch, and the likeliest is first.
    candidates: tuple[Patch, ...] = ()
    # Why there is none.
    problem: str = ""


@dataclass
class Attempt:
    # The message to go back to, so that the model forgets it.
    start: int
    target: EditTarget
    draft: CandidateDraft | None = None
    result: TrialResult | None = None
    # The model has been shown what its code broke.
    is_mending: bool = False
    # Its code was for these files.
    written: list[str] = field(default_factory=list)


@dataclass
class Job:
    # What the model chose to write; or else the function that it says is left to mend.
    paths: tuple[str, ...] = ()
    function: str = ""
    answers: dict[str, Json] = field(default_factory=dict)
    surveys: list[Survey] = field(default_factory=list)
    # Since the last survey.
    attempts: list[Attempt] = field(default_factory=list)
    results: list[TrialResult] = field(default_factory=list)
    # Those of the parts that have been kept.
    faults: list[str] = field(default_factory=list)
    # The one in hand.
    attempt: Attempt | None = None
    tried: set[str] = field(default_factory=set)
    # The tests were refused or skipped, or no copy of the project can be made.
    is_untestable: bool = False
    # The winner, once its edits are being made, and what has come of those.
    winner: Patch | None = None
    edits: list[ev.ToolFinished] = field(default_factory=list)
    _mark: int = 0
    _trial: ev.CheckCalled | None = None

    @property
    def survey(self) -> Survey:
        return self.surveys[-1]

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RuntimeMessage(purpose="write") if event.facts:
                self._ask(EditTarget.model_validate(event.facts))
            case ev.RuntimeMessage(purpose="context"):
                self._mark = event.seq
            case ev.Noted():
                self._note(event)
            case ev.CheckCalled() if event.name == ev.TRIAL:
                self._trial = event
            case ev.CheckFinished() if event.name in (ev.SURVEY, ev.TRIAL):
                self._end_check(event)
            case ev.ToolFinished() if self.winner is not None:
                self.edits.append(event)
            case ev.AttemptDropped():
                self.attempt = None
            # Its code may be out of sight. Past its first file it is dropped as failed, or it could recur without end.
            case ev.EpochStarted() if self.attempt and not self.attempt.draft and len(self.attempt.written) == 1:
                self.attempt = None

    def _end_check(self, result: ev.CheckFinished) -> None:
        """A candidate that did not run may still be offered, unless it was skipped, or shown and refused."""
        self.is_untestable |= not result.evidence
        if not self._trial or self._trial.call_id != result.call_id:
            return
        given = self._trial.arguments
        if result.evidence or result.outcome == "skipped" or (result.outcome == "denied" and not given["confined"]):
            self.tried.update(fingerprint(_PATCH.validate_python(each)) for each in given["candidates"])

    def _ask(self, target: EditTarget) -> None:
        if not self.attempt:
            self.attempt = Attempt(self._mark, target)
            self.attempts.append(self.attempt)
        attempt = self.attempt
        attempt.is_mending |= attempt.result is not None
        attempt.target, attempt.draft, attempt.result = target, None, None
        attempt.written.append(target.path)

    def _note(self, note: ev.Noted) -> None:
        match note.topic:
            case "survey":
                self.surveys.append(Survey.model_validate(note.facts))
                kept = (each for each in self.results if each.patch == self.survey.patch)
                self.faults += [fault for each in kept for fault in each.faults]
                self.attempts, self.results = [], []
            case "draft" if self.attempt:
                self.attempt.draft = CandidateDraft.model_validate(note.facts)
            case "trial":
                self.results.append(TrialResult.model_validate(note.facts))
                if self.attempt:
                    self.attempt.result = self.results[-1]
            case "winner":
                self.winner, self.attempt = TrialResult.model_validate(note.facts).patch, None


def noted(topic: str, record: Record) -> ev.Noted:
    return ev.Noted(topic=topic, facts=record.model_dump(mode="json", exclude_defaults=True))
