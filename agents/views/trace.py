"""A session's timeline, as a fold over its events."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...tools.common.text import one_line
from .. import events as ev
from ..session.history import History
from . import describe

Kind = Literal["run", "model", "approval", "tool", "check", "thought"]

_REVIEWS = {"request": "review of the request", "finish": "review of the answer"}


@dataclass
class Span:
    kind: Kind
    label: str
    start: float
    events: list[ev.Event]
    # The run that it is part of, whose length is the time axis.
    run: "Span | None" = field(default=None, repr=False, compare=False)
    # None while it lasts.
    seconds: float | None = None
    note: str = ""
    ok: bool = True
    # For a run: the time of its latest event.
    latest: float = 0
    # For a subagent's step: the call that started the subagent.
    owner: "Span | None" = field(default=None, repr=False, compare=False)

    @property
    def seq(self) -> int:
        return self.events[0].seq

    def end(self, event: ev.Event, note: str, *, ok: bool = True, seconds: float | None = None) -> None:
        self.seconds = max(event.time - self.start, 0) if seconds is None else seconds
        self.note, self.ok = note, ok
        if event is not self.events[-1]:
            self.events.append(event)

    def bar(self, width: int) -> tuple[int, int]:
        """Where its bar begins on an axis of `width` cells, and its length, which is at least one."""
        run = self.run or self
        scale = width / max(run.latest - run.start, 1e-6)
        begin = min(max(int((self.start - run.start) * scale), 0), width - 1)
        end = width if self.seconds is None else round((self.start + self.seconds - run.start) * scale)
        return begin, max(min(end, width) - begin, 1)


class Timeline:
    """It can be fed a log from any point on."""

    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.spans: list[Span] = []
        self._run: Span | None = None
        self._made: dict[str, list[ev.Event]] = {}
        self._questions: dict[str, Span] = {}
        self._calls: dict[str, Span] = {}
        self._subagents: dict[str, Timeline] = {}
        self._owner: Span | None = None
        for event in events:
            self.apply(event)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self._run = None
                self._run = self._add("run", one_line(event.prompt, 80), event.time, [event])
            case ev.RunFinished() if self._run:
                word = describe.status_word(event.status, unproven=event.unproven)
                self._run.end(event, word, ok=event.status in ev.SUCCESSES)
            case ev.Reviewed():
                span = self._add("model", _REVIEWS[event.part], event.time - event.seconds, [event])
                span.end(event, "no usable reply; " * (not event.review) + _spent(event), ok=bool(event.review))
            case ev.ModelUsed() if event.model:
                label = event.type if isinstance(event, ev.AskedAside) else one_line(event.model)
                self._add("model", label, event.time - event.seconds, [event]).end(event, _spent(event))
            case ev.ModelRetry():
                self._add("model", "failed request", event.time, [event]).end(event, event.reason, ok=False)
            case ev.CallMade():
                self._made[event.call_id] = [event]
            case ev.ApprovalRequested() | ev.Approval():
                self._follow_approval(event)
            case ev.CallStarted() | ev.CallEnded() if event.call_id in self._made:
                self._follow_call(event)
            case ev.SubagentEvent() if event.call_id in self._calls:
                self._follow_subagent(event)
        if self._run and (self._run.seconds is None or isinstance(event, ev.RunFinished)):
            self._run.latest = event.time

    def add_thought(self, after: ev.Event, attention: str, text: str) -> None:
        """A line of the inner monologue, which no log holds."""
        thought = ev.Notice(text=text, seq=after.seq, time=after.time)
        if self._run:
            self._add("thought", f"~ {attention}", after.time, [thought]).end(thought, text)

    def _follow_subagent(self, event: ev.SubagentEvent) -> None:
        if not (nested := self._subagents.get(event.call_id)):
            nested = self._subagents[event.call_id] = Timeline()
            nested.spans, nested._run, nested._owner = self.spans, self._run, self._calls[event.call_id]
        # Its run is the call's own span, and its questions are put again as the session's.
        if not isinstance(event.event, ev.RunStarted | ev.RunFinished | ev.ApprovalRequested):
            nested.apply(event.event)

    def _follow_approval(self, event: ev.ApprovalRequested | ev.Approval) -> None:
        so_far = self._made.get(event.call_id, [])
        if isinstance(event, ev.ApprovalRequested):
            so_far += [event] if so_far else []
            subject = describe.call_line(so_far[0]) if so_far and isinstance(so_far[0], ev.CallMade) else event.name
            self._questions[event.call_id] = self._add(
                "approval", f"ask {subject}", event.time, [event], self._calls.get(event.subagent)
            )
            return
        so_far.append(event)
        if question := self._questions.pop(event.call_id, None):
            question.end(event, event.decision, ok=event.decision == "allowed")

    def _follow_call(self, event: ev.CallStarted | ev.CallEnded) -> None:
        events = self._made[event.call_id]
        if event.call_id not in self._calls and isinstance(made := events[0], ev.CallMade):
            is_check = isinstance(made, ev.CheckCalled)
            self._calls[event.call_id] = self._add(
                "check" if is_check else "tool", describe.call_line(made), event.time, events
            )
        if isinstance(event, ev.CallEnded):
            span, note = self._calls.pop(event.call_id), describe.outcome(event)
            if self._subagents.pop(event.call_id, None):
                used = (ev.spending(each.events[0]) for each in self.spans if each.owner is span)
                span.end(event, f"{_spent(*filter(None, used))}; {note}", ok=event.ok)
            else:
                span.end(event, note, ok=event.ok, seconds=event.seconds)
            del self._made[event.call_id]

    def _add(
        self,
        kind: Kind,
        label: str,
        start: float,
        events: list[ev.Event],
        owner: Span | None = None,
    ) -> Span:
        """A subagent's steps stay together under their call, whatever runs beside it."""
        owner, place = owner or self._owner, len(self.spans)
        while owner and not (self.spans[place - 1] is owner or self.spans[place - 1].owner is owner):
            place -= 1
        span = Span(kind, f"└ {label}" if owner else label, start, events, self._run, latest=start, owner=owner)
        self.spans.insert(place, span)
        return span


def details(span: Span) -> list[tuple[str, str]]:
    """Everything that is known of a span, as headed sections."""
    first, last = span.events[0], span.events[-1]
    sections = [section for event in span.events for section in _sections(event)]
    if isinstance(first, ev.CheckCalled) and first.name == ev.PROVE and isinstance(last, ev.CallEnded):
        # What it found comes before its arguments, which are only of use to Aries.
        sections = [("Found", last.output), *_failures(last), *(each for each in sections if each[0] != "Output")]
    return [section for section in sections if section[1]]


def _failures(experiment: ev.CallEnded) -> list[tuple[str, str]]:
    """In full, where a receipt has a line of each."""
    proofs = (ev.Proof.model_validate(each.facts) for each in experiment.evidence if each.kind == "proof")
    return [
        (one_line(name, 200), why)
        for proof in proofs
        for name, why in proof.details.items()
        if name not in proof.shown_by
    ]


def request_of(reply: ev.ModelReply, log: Sequence[ev.Event]) -> list[tuple[str, str]]:
    """What the model was sent for `reply`, rebuilt from the log as the request itself was."""
    nested = [each for each in log if isinstance(each, ev.SubagentEvent)]
    if call_id := next((each.call_id for each in nested if each.seq == reply.seq), ""):
        log = [each.event for each in nested if each.call_id == call_id]
    history, epoch = History(), None
    for event in log:
        if event.seq >= reply.seq:
            break
        epoch = event if isinstance(event, ev.EpochStarted) else epoch
        history.apply(event)
    assert epoch
    sections = [
        ("Sent: system", epoch.system),
        ("Sent: tools", "\n".join(spec.model_dump_json() for spec in epoch.tools)),
    ]
    for message in history.messages:
        calls = [call.model_dump_json(exclude={"fault"}) for call in message.calls]
        replay = [f"replayed: {json.dumps(message.replay, ensure_ascii=False)}"] if message.replay else []
        sections.append(
            (
                f"Sent: {message.role} {message.call_id}".strip(),
                "\n".join(
                    filter(None, [*replay, message.text, *(f"[{each.media_type}]" for each in message.images), *calls])
                ),
            )
        )
    sections.append(("Sent: options", json.dumps(reply.options, ensure_ascii=False) if reply.options else ""))
    return [section for section in sections if section[1]]


def _sections(event: ev.Event) -> list[tuple[str, str]]:
    match event:
        case ev.RunStarted():
            return [("Request", event.prompt)]
        case ev.RunFinished():
            return [("Answer", event.answer), ("Receipt", "\n".join(describe.receipt(event)))]
        case ev.ModelReply():
            calls = "\n".join(call.model_dump_json(exclude={"fault"}) for call in event.calls)
            return [("Usage", _spent(event)), ("Thinking", event.thinking), ("Reply", event.text), ("Calls", calls)]
        case ev.AskedAside():
            sent = [("Sent: system", event.system), ("Sent: user", event.prompt)]
            return [("Model", event.model), ("Usage", _spent(event)), (event.type.capitalize(), event.text), *sent]
        case ev.Notice():
            return [("Thought", event.text)]
        case ev.ModelRetry():
            return [("Failure", describe.retry_line(event))]
        case ev.CallMade():
            return [("Arguments", json.dumps(event.arguments, indent=2, ensure_ascii=False))]
        case ev.ApprovalRequested():
            return [("Preview", event.preview.text)]
        case ev.Approval():
            return [("Approval", f"{event.decision} by the {event.by}: {event.reason}")]
        case ev.CallEnded():
            evidence = "\n".join(
                f"{each.kind} {each.target} {each.detail} {each.digest}".strip() for each in event.evidence
            )
            return [
                ("Output", event.output),
                ("Diff", event.diff),
                ("Evidence", evidence),
                ("Changed", "\n".join(event.changed)),
            ]
    return []


def _spent(*used: ev.ModelUsed) -> str:
    read, cached, written = (
        sum(getattr(each.usage, kind) for each in used) for kind in ("input", "cache_read", "output")
    )
    cost = None if any(each.cost is None for each in used) else sum(each.cost or 0 for each in used)
    tokens = f"{read:,} in{f' ({cached:,} cached)' * bool(cached)}, {written:,} out"
    return tokens if cost == 0 else f"{tokens}, {describe.dollars(cost)}"
