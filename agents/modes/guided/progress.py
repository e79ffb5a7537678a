"""What a guided run has done so far, read from its events."""

from dataclasses import dataclass, field

from ... import events as ev
from ...messages import Json
from ...session.state import RunState
from .actions import files_to_write
from .forms import read_object
from .job import Job
from .reading import CODE_KINDS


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
