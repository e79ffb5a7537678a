"""What a guided run has done so far, read from its events."""

import re
from dataclasses import dataclass, field

from ... import events as ev
from ...state import Run
from .actions import files_to_write
from .failures import Outcome

_EDITS = ("edit_file", "write_file")


@dataclass
class Attempt:
    """The work since the last point worth going back to."""

    # The message that it began after, and the files that were in view and changed then.
    start: int = 0
    in_view: frozenset[str] = frozenset()
    changed: frozenset[str] = frozenset()
    # How the check did then.
    before: Outcome | None = None
    edits: list[ev.ToolCalled] = field(default_factory=list)
    # The calls among them that made their file.
    creations: set[str] = field(default_factory=set)
    checks: int = 0
    # The model's code changed nothing, or could not be used.
    fruitless: bool = False
    # Its edits are being taken back.
    retreating: bool = False
    # Something happened that Aries cannot take back, so it has to stand.
    binding: bool = False

    def note_change(self, call: ev.ToolCalled, result: ev.ToolFinished) -> None:
        level = next((each.facts.get("level") for each in result.evidence if each.kind == "file"), None)
        only_adds = not re.search(r"^-(?!--).*\S", result.diff, re.MULTILINE)
        if call.name == "edit_file" or (call.name == "write_file" and only_adds and "\n " not in result.diff):
            self.edits.append(call)
            self.creations.update([call.call_id] if level == "create" else [])
        else:
            self.binding = True


@dataclass
class Progress:
    briefed: bool = False
    # Files that the model has before it as they are now, and those that Aries showed it unasked.
    in_view: set[str] = field(default_factory=set)
    supplied: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    # It has just asked for a file that it already has.
    reminded: bool = False
    denied: bool = False
    has_acted: bool = False
    # Code has come to nothing, perhaps because the reply was stopped at a fence that only quoted the old.
    stops_early: bool = False
    searches_for_tools: list[str] = field(default_factory=list)
    results: list[tuple[ev.ToolCalled, ev.ToolFinished]] = field(default_factory=list)
    # The files that the model chose to write, and has not yet been asked for.
    waiting: list[str] = field(default_factory=list)
    # The runtime's question that the next reply answers in plain text.
    asked: ev.RuntimeMessage | None = None
    check_call: ev.CheckCalled | None = None
    # How the check did first and last; None if it has not run.
    baseline: Outcome | None = None
    latest: Outcome | None = None
    reported: bool = True
    unchecked: bool = False
    # There have been changes since Aries last said how things stand.
    untold: bool = False
    attempt: Attempt = field(default_factory=Attempt)
    _calls: dict[str, ev.ToolCalled] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> "Progress":
        progress = cls()
        for event in run.events:
            progress._apply(event)
        return progress

    @property
    def command(self) -> str:
        return str(self.check_call.arguments["command"]) if self.check_call else ""

    @property
    def known(self) -> tuple[str, ...]:
        return tuple(sorted(self.supplied | self.in_view | self.changed))

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.RuntimeMessage():
                self._hear(event)
            case ev.ModelReply():
                if self.asked and self.asked.purpose == "write" and event.text and not event.calls:
                    self.attempt.fruitless = self.stops_early = True
                self.asked = None
                if event.kind == "choice":
                    self.waiting = files_to_write(event.text)
            case ev.UserMessage():
                self.asked, self.waiting, self.briefed, self.attempt.binding = None, [], False, True
            case ev.EpochStarted():
                self._lose_sight()
            case ev.AttemptDropped():
                self._start_again()
            case ev.CheckCalled(name="bash"):  # The experiment is no command that could be run again.
                self.check_call = event
            case ev.CheckFinished(name="bash"):
                self._note_check(event)
            case ev.ToolCalled():
                self._calls[event.call_id] = event
                self.searches_for_tools += [str(event.arguments.get("query"))] if event.name == "find_tools" else []
            case ev.ToolFinished() if event.call_id in self._calls:
                self._note_result(self._calls[event.call_id], event)

    def _hear(self, message: ev.RuntimeMessage) -> None:
        self.in_view.update(message.files)
        self.reminded = message.purpose == "reminder"
        self.asked = message if message.purpose in ("write", "answer") else None
        if message.purpose == "write":
            self.waiting = [name for name in self.waiting if name not in message.files]
        elif message.purpose in ("context", "check", "unproven"):
            self.reported, self.untold, self.waiting, self.attempt.fruitless = True, False, [], False
        elif message.purpose == "answer":
            self.attempt.fruitless = False
        if message.purpose in ("context", "attachment"):
            self.supplied.update(message.files)
        self.briefed |= message.purpose == "context"
        # A dropped attempt must not take with it the reason why the model was sent back.
        if message.purpose == "context" or (message.purpose == "unproven" and not self.attempt.edits):
            self.attempt = Attempt(message.seq, frozenset(self.in_view), frozenset(self.changed), self.latest)

    def _lose_sight(self) -> None:
        self.in_view, self.attempt.in_view = set(), frozenset()
        if self.asked and self.asked.files:  # The question is put again, with its file.
            self.waiting, self.asked = [*self.asked.files, *self.waiting], None

    def _start_again(self) -> None:
        attempt = self.attempt
        self.attempt = Attempt(attempt.start, attempt.in_view, attempt.changed, attempt.before)
        self.in_view, self.latest, self.waiting = set(attempt.in_view), attempt.before, []
        self.changed, self.untold = set(attempt.changed), False
        self.reported, self.unchecked, self.reminded, self.asked = True, False, False, None

    def _note_check(self, result: ev.CheckFinished) -> None:
        self.unchecked, self.latest = False, Outcome.of(result) if result.outcome == "ran" else None
        self.reported = self.latest is None
        if not self.changed and not self.baseline:
            self.baseline = self.attempt.before = self.latest
        else:
            self.attempt.checks += 1

    def _note_result(self, call: ev.ToolCalled, result: ev.ToolFinished) -> None:
        self.results.append((call, result))
        self.reminded, self.has_acted = False, self.has_acted or call.name != "edit_file"
        self.in_view.update(each.target for each in result.evidence if each.kind == "read")
        self.in_view.difference_update(result.changed)
        if result.outcome == "denied" and not call.takes_back:
            self.denied, self.waiting = True, []
        if call.takes_back:
            self.attempt.retreating = result.ok
            self.attempt.binding |= not result.ok
            self.attempt.edits = [each for each in self.attempt.edits if each.call_id != call.takes_back]
        elif result.changed:
            self.changed.update(result.changed)
            self.unchecked = self.untold = True
            self.attempt.note_change(call, result)
        elif result.outcome == "denied" or call.name not in _EDITS:
            self.attempt.binding |= not (self.attempt.edits and call.name in ("read_file", "grep"))
