from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup, VerticalScroll
from textual.content import Content

from ..agents import events as ev
from ..agents.views import describe
from ..tools.common.text import clip
from . import content
from .entries import CallLine, Entry, Line, Thought
from .pane import Pane
from .reading import ReadingLine
from .styles import MUTED, WARN
from .welcome import Suggestion, Welcome
from .wrapping import Wrapped, hints

if TYPE_CHECKING:
    from .reply import Reply

# Widgets, counting those inside replies. With many more, layout and garbage collection make typing lag.
MAX_MOUNTED = 400
# Dropping the oldest would move the text under someone who has scrolled up, so that waits as long as it can.
MAX_MOUNTED_WHILE_READ = 2000
MAX_PROMPT_CHARACTERS = 4000

_ACTS = {"c": "copy", "b": "copy_code", "t": "trace", "m": "memories"}
_KEYS = (("k j", "select"), ("Enter", "unfold"), ("c", "copy"), ("b", "copy code"), ("t", "trace"), ("m", "memories"))


class ConversationPane(Pane):
    TITLE = "Conversation"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "select(-1)"),
        Binding("j", "select(1)"),
        Binding("enter", "unfold"),
        *(Binding(key, f"act('{act}')") for key, act in _ACTS.items()),
    ]

    @dataclass
    class Acted(Pane.Request):
        act: str
        entry: Entry

    def __init__(self) -> None:
        super().__init__()
        self._scroll = VerticalScroll()
        self._log = VerticalGroup(id="log")
        self._calls: dict[str, CallLine] = {}
        self._reply: Reply | None = None
        self._thought: Thought | None = None
        self._reviewing: Line | None = None
        self._selected: Entry | None = None
        self._recalled: dict[str, str] = {}
        self._reading = ReadingLine()
        self._hints = Wrapped(partial(hints, _KEYS), classes="hints")
        self._suggestions: Sequence[Suggestion] = ()
        self._live = self._choosing = self.verbose = False

    def compose(self) -> ComposeResult:
        with self._scroll, self._log:
            yield Welcome(self._suggestions)

    def on_mount(self) -> None:
        self._scroll.anchor()

    async def reset(self) -> None:
        await self._end_reply()
        self._calls.clear()
        await self._log.remove_children()
        await self._log.mount(Welcome(self._suggestions))
        self._scroll.anchor()

    def suggest(self, suggestions: Sequence[Suggestion]) -> None:
        """What an empty session offers to try."""
        self._suggestions = suggestions
        for welcome in self._log.query_children(Welcome):
            welcome.suggest(suggestions)

    async def echo(self, command: str) -> None:
        await self._add(Line(content.plain(clip(command, MAX_PROMPT_CHARACTERS)), "command"))

    async def say(self, text: str, style: str = MUTED, *, asked: bool = True) -> None:
        """A remark of the app's own, which is no part of the session. One that nobody `asked` for does not scroll."""
        is_output = any(last.has_class("command") for last in self._log.children[-1:])
        await self._add(Line(content.plain(text, style), "notice" if is_output else "notice -alone"))
        if asked:
            self._scroll.anchor()

    async def show_beside(self, heading: str, text: str) -> None:
        """A model's words that are no part of the session."""
        from .reply import Reply

        await self._add(Line(content.plain(heading, "bold $secondary"), "beside"))
        await self._add(reply := Reply())
        await reply.finish(text)
        self._scroll.anchor()

    async def show_end_beside(self, heading: str, end: ev.RunFinished) -> None:
        """The answer and receipt of work that was done outside the session. It does not scroll."""
        await self._add(Line(content.plain(heading, "bold $secondary"), "beside"))
        if end.answer.strip():
            from .reply import Reply

            await self._add(reply := Reply())
            await reply.finish(end.answer)
        await self._add(Line(content.receipt(end), "receipt"))

    async def show(self, event: ev.Event) -> None:
        await self._show_reading(event)
        match event:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                await self._end_reply()
                self._recalled = {} if isinstance(event, ev.RunStarted) else self._recalled
                await self._add(
                    Line(
                        Content.styled("> ", "$primary") + content.plain(clip(text, MAX_PROMPT_CHARACTERS)),
                        "user",
                        text,
                    ),
                    event,
                )
            case ev.ModelStarted() | ev.Delta() | ev.ReplyDraft() | ev.ModelRetry() | ev.ModelReply():
                await self._show_reply(event)
            case ev.CallMade():
                self._calls[event.call_id] = CallLine(event)
                await self._add(self._calls[event.call_id], event)
            case ev.ApprovalRequested() | ev.Approval() | ev.CallStarted() | ev.CallProgress() | ev.CallEnded():
                # A subagent's question has the id of the call that started it, a dot, and its own.
                if line := self._calls.get(event.call_id.partition(".")[0]):
                    line.follow(event)
                if isinstance(event, ev.CallEnded):
                    self._calls.pop(event.call_id, None)
            case ev.ReviewStarted():
                self._reviewing = Line(Content.assemble(("…", WARN), " ", (describe.REVIEWING[event.part], MUTED)))
                await self._add(self._reviewing)
            case ev.Reviewed():
                await self._end_review()
            case ev.RunFinished():
                await self._end_reply()
                await self._end_review()
                if describe.is_worth_a_receipt(event):
                    await self._add(Line(content.receipt(event), "receipt"))
            case _:
                await self._show_aside(event)

    def follow_the_end(self) -> None:
        self._scroll.anchor()

    def rest(self) -> None:
        """After a replay: a call whose process died is not running now."""
        for line in self._calls.values():
            line.rest()

    def set_verbose(self, verbose: bool) -> None:
        self.verbose = verbose
        for entry in self._entries:
            entry.unfold(verbose)

    def select_call(self, seq: int) -> bool:
        found = next((each for each in self._entries if each.seq == seq), None)
        self._select(found)
        return found is not None

    def on_click(self, event: events.Click) -> None:
        clicked = event.widget.ancestors_with_self if event.widget else []
        if (entry := next((each for each in clicked if isinstance(each, Entry)), None)) and not self.screen.selections:
            self._select(entry, scroll=False)
            self.action_unfold()

    async def on_descendant_focus(self) -> None:
        if not self._hints.is_attached:
            await self.mount(self._hints)

    def on_descendant_blur(self) -> None:
        if not self.has_focus_within and self.screen.is_active:
            self._select(None)

    def action_select(self, step: int) -> None:
        if entries := self._entries:
            at = entries.index(self._selected) + step if self._selected in entries else len(entries) - 1
            self._select(entries[min(max(at, 0), len(entries) - 1)])

    def action_unfold(self) -> None:
        if self._selected:
            self._selected.unfold(not self._selected.is_open)

    def action_act(self, act: str) -> None:
        """With nothing selected, it is about the last reply."""
        replies = [each for each in self._entries if not isinstance(each, Line | CallLine | Thought)]
        if entry := self._selected or next(reversed(replies), None):
            self.post_message(self.Acted(act, entry))

    @property
    def _entries(self) -> list[Entry]:
        return [each for each in self._log.children if isinstance(each, Entry)]

    def _select(self, entry: Entry | None, *, scroll: bool = True) -> None:
        if self._selected:
            self._selected.remove_class("-selected")
        self._selected = entry
        if entry:
            entry.add_class("-selected")
            self._scroll.release_anchor()
            if scroll:
                self.call_after_refresh(self._scroll.scroll_to_widget, entry, animate=False)

    async def _show_reading(self, event: ev.Event) -> None:
        if isinstance(event, ev.ModelReading):
            if not self._reading.is_attached:
                await self.mount(self._reading)
            self._reading.follow(event)
        elif self._reading.is_attached and not isinstance(event, ev.Notice):
            self._reading.follow(None)

    async def _show_aside(self, event: ev.Event) -> None:
        match event:
            case ev.RuntimeMessage(recalled=recalled) if recalled:
                self._recalled.update((each.id, each.why) for each in recalled)
                words = f"{len(recalled)} memories" if recalled[1:] else "1 memory"
                if event.summary:  # Else the model has been told them all before.
                    await self._add(Line(Content.styled(f"· Recalled {words}", MUTED)))
            case ev.RuntimeMessage(summary=text) | ev.AttemptDropped(reason=text) if text:
                await self._add(Line(content.plain(f"· {text}", MUTED)))
            case ev.CompactionStarted():
                await self._add(Line(content.plain(f"· {describe.COMPACTING}", MUTED)))
            case ev.Notice():
                await self._add(
                    Line(
                        content.plain(*((f"! {event.text}", WARN) if event.level == "warning" else (event.text, MUTED)))
                    )
                )

    async def _show_reply(self, event: ev.Event) -> None:
        match event:
            case ev.ModelStarted():
                self._live, self._choosing = True, event.choosing
            case ev.Delta(thinking=True):
                thought = await self._open_thought()
                thought.think((thought.words + event.text)[-200:], done=False)
            case ev.Delta() if not self._choosing:
                (await self._open_reply()).write(event.text)
            case ev.ReplyDraft() if not self._live:
                (await self._open_reply()).write(event.text)
            case ev.ModelRetry():
                await self._end_reply("")
                await self._add(Line(content.plain(f"! {describe.retry_line(event)}", WARN)), event)
                self._live = True
            case ev.ModelReply():
                if event.thinking.strip():
                    (await self._open_thought()).think(event.thinking, done=True)
                await self._end_reply("" if event.kind == "choice" else event.text, event.seq)

    async def _end_review(self) -> None:
        line, self._reviewing = self._reviewing, None
        if line:
            await line.remove()

    async def _open_thought(self) -> Thought:
        if self._thought is None:
            self._thought = Thought()
            await self._add(self._thought)
        return self._thought

    async def _open_reply(self) -> "Reply":
        if self._reply is None:
            from .reply import Reply  # The Markdown parser is not needed until there is a reply.

            self._reply = Reply()
            await self._add(self._reply)
        return self._reply

    async def _end_reply(self, text: str | None = None, seq: int = 0) -> None:
        """Leave `text` where the reply was streaming; with None, leave what had come."""
        reply = await self._open_reply() if text and text.strip() else self._reply
        for entry in filter(None, (reply, self._thought)):
            entry.seq = seq
        self._reply, self._thought, self._live = None, None, False
        if reply:
            await reply.finish(text)
            if text is not None and not text.strip():
                await reply.remove()

    async def _add(self, entry: Entry, event: ev.Event | None = None) -> None:
        entry.seq, entry.recalled, entry.is_open = event.seq if event else 0, self._recalled, self.verbose
        is_read = self._scroll.max_scroll_y - self._scroll.scroll_y > 2
        stale, newer = [], 0
        for child in reversed(self._log.children):
            if newer >= (MAX_MOUNTED_WHILE_READ if is_read else MAX_MOUNTED) or isinstance(child, Welcome):
                stale.append(child)
            newer += 1 + (len(child.walk_children()) if child.children else 0)
        if stale:
            await self._log.remove_children(stale)
        await self._log.mount(entry)
