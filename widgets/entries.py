"""The things that a conversation is made of. Each can be selected, and some unfold."""

import json
import time
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ..agents import events as ev
from ..agents.views import describe
from ..tools.common.text import clip, one_line
from . import content
from .pane import key_for
from .styles import MARK_STYLES, MUTED, WARN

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


class Line(Static, Entry):
    def __init__(self, shown: Content, kind: str = "", words: str = "") -> None:
        super().__init__(shown, classes=f"entry {kind}")
        self.words = words or shown.plain


class Thought(Static, Entry):
    def __init__(self) -> None:
        super().__init__(classes="entry thought")
        self._done = False

    def think(self, text: str, *, done: bool) -> None:
        self.words, self._done = text, done
        self.unfold(self.is_open)

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open
        if not self._done:
            self.update(content.plain(f"thinking: …{' '.join(self.words.split())[-70:]}"))
        elif is_open:
            self.update(content.plain(f"▾ thought:\n{clip(self.words.strip(), MAX_OPEN_CHARACTERS)}"))
        else:
            self.update(content.plain(f"▸ thought: {one_line(self.words, 70)}"))


class CallLine(Static, Entry):
    """One line, and the start of its diff. Unfolded, it has its arguments, approval and output."""

    def __init__(self, call: ev.CallMade) -> None:
        super().__init__()
        self._call, self.seq, self.words = call, call.seq, describe.call_line(call)
        self._approval: ev.Approval | None = None
        self._latest: ev.Event = call
        self._began, self._live = 0.0, ""
        self._ticker: Timer | None = None

    def on_mount(self) -> None:
        self._draw()

    def follow(self, event: ev.Event) -> None:
        match event:
            case ev.Approval() if event.call_id != self._call.call_id:  # A subagent goes on.
                event = ev.CallProgress(call_id=self._call.call_id, text=self._live)
            case ev.Approval():
                self._approval = event
            case ev.CallStarted():
                self._began, self._ticker = event.time, self.set_interval(1, self._draw)
            case ev.CallProgress():
                self._live = event.text
            case ev.CallEnded():
                self.words = event.diff or event.output
                self.rest()
        self._latest = event
        self._draw()

    def rest(self) -> None:
        if self._ticker:
            self._ticker.stop()

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open
        self._draw()

    def _draw(self) -> None:
        if not self.is_attached:
            return
        mark, style, note = self._state()
        name, _, subject = describe.call_line(self._call).partition(" ")
        line = Content.assemble((mark, style), " ", (name, "$secondary"), " ", subject, "  ", (note, MUTED))
        self.update(content.lines(line, *(Content("  ") + each for part in self._body() for each in part.split())))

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

    def _body(self) -> list[Content]:
        parts, ended = [], self._latest if isinstance(self._latest, ev.CallEnded) else None
        if self.is_open and not (ended and ended.diff):
            parts.append(content.plain(clip(json.dumps(self._call.arguments, ensure_ascii=False), 2000), MUTED))
        if self.is_open and (approval := self._approval):
            parts.append(content.plain(f"{approval.decision} by the {approval.by}: {approval.reason}", MUTED))
        if ended and ended.diff:
            parts.append(content.diff(ended.diff, MAX_OPEN_LINES if self.is_open else MAX_DIFF_LINES))
        elif ended and self.is_open:
            parts.append(content.plain(content.abridged(ended.output, MAX_OPEN_LINES)))
        elif not ended:
            width = max(self.size.width - 3, 20)
            parts += [content.plain(text[:width], MUTED) for text in self._live.splitlines()[-MAX_LIVE_LINES:]]
        return parts
