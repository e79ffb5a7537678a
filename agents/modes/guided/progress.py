"""What a guided run has done so far, read from its events."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from ....tools.contract import Record
from ... import events as ev
from ...messages import Json
from ...repair.patch import Patch, fingerprint
from ...repair.sites import Site
from ...repair.survey import Survey
from ...repair.trial import TrialResult
from ...session.state import RunState
from .classification import CODE_KINDS
from .schemas import files_to_write, read_object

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


@dataclass
class Progress:
    reading: ev.RequestRead | None = None
    # The message that the next reply answers. With none, that reply chooses an action.
    asked: ev.RuntimeMessage | None = None
    job: Job | None = None
    # The answers to questions outside a job.
    answers: dict[str, Json] = field(default_factory=dict)
    # It has been told which actions there are.
    briefed: bool = False
    # It has been given the project's instructions, where they are not in the system prompt.
    instructed: bool = False
    # The files that it has before it, as they are now.
    in_view: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    # It has just asked for a file that it already has.
    reminded: bool = False
    denied: bool = False
    # A winner could not be turned into an edit.
    has_unmade_edit: bool = False
    # Tests that have been seen to fail are what the request is about.
    mends_tests: bool = False
    searches_for_tools: list[str] = field(default_factory=list)
    results: list[tuple[ev.ToolCalled, ev.ToolFinished]] = field(default_factory=list)
    # The functions that earlier jobs were for.
    mended: set[str] = field(default_factory=set)
    _calls: dict[str, ev.ToolCalled] = field(default_factory=dict)

    @classmethod
    def of(cls, run: RunState) -> "Progress":
        progress = cls()
        for event in run.events:
            progress._apply(event)
            if progress.job:
                progress.job.apply(event)
        return progress

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.RuntimeMessage():
                self._hear(event)
            case ev.ModelReply():
                self._note_reply(event)
            case ev.RequestRead():
                self.reading, self.job = event, Job() if event.kind in CODE_KINDS and not event.personal else None
            case ev.Noted(topic="job"):
                self.job = Job(tuple(event.facts.get("paths", ())), event.facts.get("function", ""))
            case ev.Noted(topic="end"):
                self.job = None
            case ev.Noted(topic="survey"):
                self.mends_tests |= bool(event.facts.get("failing"))
            case ev.Noted(topic="winner") if self.job:
                self.mended.update(each.target.function for each in self.job.attempts)
            case ev.UserMessage():
                self.reading, self.asked, self.job, self.answers, self.briefed = None, None, None, {}, False
            case ev.EpochStarted():
                self.in_view, self.instructed = set(), False
                self.asked = self.asked if self.asked and self.asked.purpose == "answer" else None
            case ev.ToolCalled():
                self._calls[event.call_id] = event
                self.searches_for_tools += [str(event.arguments.get("query"))] if event.name == "find_tools" else []
            case ev.ToolFinished() if event.call_id in self._calls:
                self._note_result(self._calls[event.call_id], event)

    def _hear(self, message: ev.RuntimeMessage) -> None:
        self.reminded = message.purpose == "reminder"
        self.asked = (
            message if message.purpose == "answer" or "topic" in message.facts or "path" in message.facts else None
        )
        self.briefed |= bool(message.facts.get("actions"))
        self.instructed |= bool(message.facts.get("instructions"))
        self.has_unmade_edit |= bool(message.facts.get("unmade"))
        if message.purpose != "write":  # That one may be forgotten.
            self.in_view.update(message.files)
        if message.purpose == "unproven":
            self.job = None

    def _note_reply(self, reply: ev.ModelReply) -> None:
        asked, self.asked = self.asked, None
        if asked and asked.purpose == "question":
            (self.job.answers if self.job else self.answers)[asked.facts["topic"]] = read_object(reply.text)
        elif not asked and reply.kind == "choice" and (paths := files_to_write(reply.text)):
            self.job = Job(tuple(paths))

    def _note_result(self, call: ev.ToolCalled, result: ev.ToolFinished) -> None:
        self.results.append((call, result))
        self.reminded = False
        self.denied |= result.outcome == "denied"
        self.in_view.update(each.target for each in result.evidence if each.kind == "read")
        self.in_view.difference_update(result.changed)
        self.changed.update(result.changed)
