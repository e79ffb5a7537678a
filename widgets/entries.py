"""The things that a conversation is made of. Each can be selected, and some unfold."""

import json
import time
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget

from ..agents import events as ev
from ..agents.views import describe
from ..tools.common.text import clip, one_line
from . import content
from .diffs import diff
from .pane import key_for
from .styles import MARK_STYLES, MUTED, WARN
from .wrapping import Wrapped, hanging

if TYPE_CHECKING:
    from textual.timer import Timer

MAX_DIFF_LINES, MAX_OPEN_LINES = 30, 300
MAX_LIVE_LINES = 6
MAX_OPEN_CHARACTERS = 20_000


class Entry(Widget):
    DEFAULT_CLASSES = "entry"

    # What copying it gives, the event that Trace knows it by, and why its turn recalled each memory.
    words = ""
    seq = 0
    recalled: dict[str, str] | None = None
    is_open = False

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open


class Line(Wrapped, Entry):
    def __init__(self, shown: Content, kind: str = "", words: str = "") -> None:
        super().__init__(partial(hanging, shown), classes=f"entry {kind}")
        self.words = words or shown.plain


class Thought(Wrapped, Entry):
    def __init__(self) -> None:
        super().__init__(self._drawing, classes="entry thought")
        self._done = False

    def think(self, text: str, *, done: bool) -> None:
        self.words, self._done = text, done
        self.update()

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open
        self.update()

    def _drawing(self, width: int) -> Content:
        room = max(width - 12, 10)
        if not self._done:
            text = f"thinking: …{' '.join(self.words.split())[-room:]}"
        elif self.is_open:
            text = f"▾ thought:\n{clip(self.words.strip(), MAX_OPEN_CHARACTERS)}"
        else:
            text = f"▸ thought: {one_line(self.words, min(room, 70))}"
        return hanging(content.plain(text), width)


class CallLine(Wrapped, Entry):
    """One line, and the start of its diff. Unfolded, it has its arguments, approval and output."""

    def __init__(self, call: ev.CallMade) -> None:
        super().__init__(self._drawing)
        self._call, self.seq, self.words = call, call.seq, describe.call_line(call)
        self._approval: ev.Approval | None = None
        self._latest: ev.Event = call
        self._began, self._live = 0.0, ""
        self._ticker: Timer | None = None

    def follow(self, event: ev.Event) -> None:
        match event:
            case ev.Approval() if event.call_id != self._call.call_id:  # A subagent goes on.
                event = ev.CallProgress(call_id=self._call.call_id, text=self._live)
            case ev.Approval():
                self._approval = event
            case ev.CallStarted():
                self._began, self._ticker = event.time, self.set_interval(1, self.update)
            case ev.CallProgress():
                self._live = event.text
            case ev.CallEnded():
                self.words = event.diff or event.output
                self.rest()
        self._latest = event
        self.update()

    def rest(self) -> None:
        if self._ticker:
            self._ticker.stop()

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open
        self.update()

    def _drawing(self, width: int) -> Content:
        mark, style, note = self._state()
        name, _, subject = describe.call_line(self._call).partition(" ")
        line = Content.assemble((mark, style), " ", (name, "$secondary"), " ", subject, "  ", (note, MUTED))
        body = (Content("  ") + each for part in self._body(width - 2) for each in hanging(part, width - 2).split())
        return content.lines(hanging(line, width), *body)

    def _state(self) -> tuple[str, str, str]:
        skips = f" · {key_for(self, 'skip_check')} skips" if isinstance(self._call, ev.CheckCalled) else ""
        match self._latest:
            case ev.CallEnded() as ended:
                took = f" · {describe.duration(ended.seconds)}" if ended.seconds >= 2 else ""
                mark = describe.call_mark(ended)
                return mark, MARK_STYLES[mark], describe.outcome(ended) + took
            case ev.ApprovalRequested():
                return "?", WARN, f"waiting for your answer{skips}"
            case ev.CallStarted() | ev.CallProgress():
                seconds = int(time.time() - self._began)
                return "…", WARN, f"running{f' {seconds}s' if seconds > 0 else ''}{skips}"
        return "·", MUTED, ""

    def _body(self, width: int) -> list[Content]:
        parts, ended = [], self._latest if isinstance(self._latest, ev.CallEnded) else None
        if self.is_open and not (ended and ended.diff):
            parts.append(content.plain(clip(json.dumps(self._call.arguments, ensure_ascii=False), 2000), MUTED))
        if self.is_open and (approval := self._approval):
            parts.append(content.plain(f"{approval.decision} by the {approval.by}: {approval.reason}", MUTED))
        if ended and ended.diff:
            parts.append(
                diff(ended.diff, MAX_OPEN_LINES, width)
                if self.is_open
                else diff(ended.diff, MAX_DIFF_LINES, width, context=1)
            )
        elif ended and self.is_open:
            parts.append(content.plain(content.abridged(ended.output, MAX_OPEN_LINES)))
        elif not ended:
            parts += [content.plain(text[:width], MUTED) for text in self._live.splitlines()[-MAX_LIVE_LINES:]]
        return parts
