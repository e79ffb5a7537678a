"""What a guided run has done so far, read from its events."""

from dataclasses import dataclass, field

from ... import events as ev
from ...state import Run


@dataclass
class Progress:
    briefed: bool = False
    # Files that the model has seen as they are now, and all that it has seen at all.
    current: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)
    # Those that Aries showed it unasked.
    supplied: set[str] = field(default_factory=set)
    # It has just asked for a file that it already has.
    reminded: bool = False
    check_call: ev.CheckCalled | None = None
    check: ev.CheckFinished | None = None
    check_reported: bool = False
    failed_checks: int = 0
    edited_since_check: bool = False
    denied: bool = False
    # The runtime's question that the next reply answers in plain text.
    asked: ev.RuntimeMessage | None = None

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
    def failing(self) -> bool:
        return self.check is not None and self.check.outcome == "ran" and not self.check.ok

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.RuntimeMessage():
                self.current.update(event.files)
                self.seen.update(event.files)
                self.supplied.update(event.files if event.purpose == "context" else ())
                self.reminded = event.purpose == "reminder"
                self.briefed |= event.purpose == "context"
                self.check_reported |= event.purpose in ("context", "unproven")
                self.asked = event if event.purpose in ("write", "answer") else None
            case ev.ModelReply() | ev.UserMessage():
                self.asked = None
            case ev.CheckCalled():
                self.check_call = event
            case ev.CheckFinished():
                self.check, self.check_reported, self.edited_since_check = event, False, False
                self.failed_checks += self.failing
            case ev.ToolFinished():
                self.reminded = False
                self.denied |= event.outcome == "denied"
                for evidence in event.evidence:
                    self._observe(evidence.kind, evidence.target)

    def _observe(self, kind: str, target: str) -> None:
        if kind == "read":
            self.current.add(target)
            self.seen.add(target)
        elif kind == "file":
            self.current.discard(target)
            self.edited_since_check = True
