"""A session's timeline, as a fold over its events."""

from dataclasses import dataclass, field
from typing import Literal

from ..tools.text import one_line
from . import describe
from . import events as ev


@dataclass
class Span:
    kind: Literal["run", "model", "approval", "tool", "check"]
    label: str
    start: float
    # None while it lasts.
    seconds: float | None = None
    note: str = ""
    ok: bool = True
    events: list[ev.Event] = field(default_factory=list)

    def end(self, event: ev.Event, note: str, *, ok: bool = True, seconds: float | None = None) -> None:
        self.seconds = max(event.time - self.start, 0) if seconds is None else seconds
        self.note, self.ok = note, ok
        self.events.append(event)


class Timeline:
    """It can be fed a log from any point on."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._run: Span | None = None
        self._made: dict[str, ev.CallMade] = {}
        self._questions: dict[str, Span] = {}
        self._calls: dict[str, Span] = {}

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self._run = self._add(Span("run", one_line(event.prompt, 80), event.time, events=[event]))
            case ev.RunFinished() if self._run:
                self._run.end(event, event.status, ok=event.status in ("verified", "answered"))
            case ev.ModelReply():
                span = self._add(Span("model", f"model {one_line(event.model)}", event.time - event.seconds))
                span.end(event, _spent(event))
            case ev.ModelRetry():
                self._add(Span("model", "model", event.time)).end(event, describe.retry_line(event), ok=False)
            case ev.CallMade():
                self._made[event.call_id] = event
            case ev.ApprovalRequested() | ev.Approval() | ev.CallStarted() | ev.CallEnded():
                if made := self._made.get(event.call_id):
                    self._follow(made, event)

    def _follow(self, made: ev.CallMade, event: ev.Event) -> None:
        if isinstance(event, ev.ApprovalRequested):
            asking = Span("approval", f"ask {describe.call_line(made)}", event.time, events=[made, event])
            self._questions[made.call_id] = self._add(asking)
        elif isinstance(event, ev.Approval):
            if question := self._questions.pop(made.call_id, None):
                question.end(event, event.decision, ok=event.decision == "allowed")
        else:
            if made.call_id not in self._calls:
                span = Span(
                    "check" if isinstance(made, ev.CheckCalled) else "tool", describe.call_line(made), event.time
                )
                self._calls[made.call_id] = self._add(span)
                span.events.append(made)
            if isinstance(event, ev.CallEnded):
                self._calls.pop(made.call_id).end(event, describe.outcome(event), ok=event.ok, seconds=event.seconds)
                del self._made[made.call_id]

    def _add(self, span: Span) -> Span:
        self.spans.append(span)
        return span


def _spent(reply: ev.ModelReply) -> str:
    cached = f" ({reply.usage.cache_read:,} cached)" if reply.usage.cache_read else ""
    cost = "" if reply.cost == 0 else f", {describe.dollars(reply.cost)}"
    return f"{reply.usage.input:,} in{cached}, {reply.usage.output:,} out{cost}"
