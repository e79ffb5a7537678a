from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ..agents import describe
from ..agents import events as ev
from ..tools.text import clip, one_line
from . import content
from .content import BAD, GOOD, MUTED, WARN
from .pane import Pane

if TYPE_CHECKING:
    from .reply import Reply

# Widgets, counting those inside replies. With many more, layout and garbage collection make typing lag.
MAX_MOUNTED = 400
MAX_DIFF_LINES = 30
MAX_LIVE_LINES = 6
MAX_PROMPT_CHARACTERS = 4000


class CallLine(Static):
    def __init__(self, call: ev.CallMade) -> None:
        super().__init__()
        self._line = describe.call_line(call)
        self._keys = " · Ctrl+S skips" if isinstance(call, ev.CheckCalled) else ""
        self.set_state("·", MUTED)

    def set_state(self, mark: str, style: str, note: str = "", output: str = "") -> None:
        note += self._keys if style == WARN else ""
        name, _, subject = self._line.partition(" ")
        line = Content.assemble((mark, style), " ", (name, "$text-secondary"), " ", subject, "  ", (note, MUTED))
        width = max(self.size.width - 2, 20)
        tail = (content.plain(f"  {text[:width]}", MUTED) for text in output.splitlines()[-MAX_LIVE_LINES:])
        self.update(content.lines(line, *tail))


class ConversationPane(Pane):
    TITLE, KEY = "Conversation", "f2"

    def __init__(self) -> None:
        super().__init__()
        self._scroll = VerticalScroll()
        self._log = VerticalGroup(id="log")
        self._calls: dict[str, CallLine] = {}
        self._reply: Reply | None = None
        self._thought: Static | None = None
        self._thinking = ""
        self._live = self._choosing = False

    def compose(self) -> ComposeResult:
        with self._scroll, self._log:
            yield _welcome()

    def on_mount(self) -> None:
        self._scroll.anchor()

    async def reset(self) -> None:
        await self._end_reply()
        self._calls.clear()
        await self._log.remove_children()
        await self._log.mount(_welcome())
        self._scroll.anchor()

    async def say(self, text: str, style: str = MUTED) -> None:
        """A remark of the app's own, which is no part of the session."""
        await self._add(Static(content.plain(text, style), classes="notice"))
        self._scroll.anchor()

    async def show(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                await self._end_reply()
                await self._add(Static(content.plain(f"> {clip(text, MAX_PROMPT_CHARACTERS)}"), classes="user"))
                self._scroll.anchor()
            case ev.ModelStarted() | ev.Delta() | ev.ReplyDraft() | ev.ModelRetry() | ev.ModelReply():
                await self._show_reply(event)
            case ev.CallMade():
                self._calls[event.call_id] = CallLine(event)
                await self._add(self._calls[event.call_id])
            case ev.ApprovalRequested() | ev.CallStarted() | ev.CallProgress() | ev.CallEnded():
                if line := self._calls.get(event.call_id):
                    await self._show_call(line, event)
            case ev.RuntimeMessage(summary=text) | ev.AttemptDropped(reason=text) if text:
                await self._add(Static(content.plain(f"· {text}", MUTED)))
            case ev.CompactionStarted():
                await self._add(Static(content.plain(f"· {describe.COMPACTING}", MUTED)))
            case ev.Notice():
                await self._add(Static(content.plain(event.text, WARN if event.level == "warning" else MUTED)))
            case ev.RunFinished():
                await self._end_reply()
                if event.status != "answered" or event.excused or event.changed:
                    await self._add(Static(content.receipt(event), classes="receipt"))

    async def _show_reply(self, event: ev.Event) -> None:
        match event:
            case ev.ModelStarted():
                self._live, self._choosing = True, event.choosing
            case ev.Delta(thinking=True):
                self._thinking = (self._thinking + event.text)[-200:]
                await self._show_thought(f"thinking: …{' '.join(self._thinking.split())[-70:]}")
            case ev.Delta() if not self._choosing:
                (await self._open_reply()).write(event.text)
            case ev.ReplyDraft() if not self._live:
                (await self._open_reply()).write(event.text)
            case ev.ModelRetry():
                await self._end_reply("")
                await self._add(Static(content.plain(describe.retry_line(event), WARN)))
                self._live = True
            case ev.ModelReply():
                if event.thinking.strip():
                    await self._show_thought(f"thought: {one_line(event.thinking, 80)}")
                await self._end_reply("" if event.kind == "choice" else event.text)

    async def _show_call(self, line: CallLine, event: ev.Event) -> None:
        match event:
            case ev.ApprovalRequested():
                line.set_state("?", WARN, "waiting for your answer")
            case ev.CallStarted():
                line.set_state("…", WARN, "running")
            case ev.CallProgress():
                line.set_state("…", WARN, "running", event.text)
            case ev.CallEnded():
                del self._calls[event.call_id]
                line.set_state(*(("✓", GOOD) if event.ok else ("✗", BAD)), describe.outcome(event))
                if event.diff and line.is_attached:
                    await self._log.mount(Static(content.diff(event.diff, MAX_DIFF_LINES), classes="diff"), after=line)

    async def _show_thought(self, text: str) -> None:
        if self._thought is None:
            self._thought = Static(classes="thought")
            await self._add(self._thought)
        self._thought.update(content.plain(text))

    async def _open_reply(self) -> "Reply":
        if self._reply is None:
            from .reply import Reply  # The Markdown parser is not needed for the first frame.

            self._reply = Reply()
            await self._add(self._reply)
        return self._reply

    async def _end_reply(self, text: str | None = None) -> None:
        """Leave `text` where the reply was streaming; with None, leave what had come."""
        reply = await self._open_reply() if text and text.strip() else self._reply
        self._reply, self._thought, self._thinking, self._live = None, None, "", False
        if reply:
            await reply.finish(text)
            if text is not None and not text.strip():
                await reply.remove()

    async def _add(self, widget: Widget) -> None:
        stale, newer = [], 0
        for child in reversed(self._log.children):
            if newer >= MAX_MOUNTED or child.has_class("empty"):
                stale.append(child)
            newer += 1 + len(child.walk_children())
        if stale:
            await self._log.remove_children(stale)
        await self._log.mount(widget)


def _welcome() -> Static:
    return Static("Ask for something below. Aries asks before it acts, and shows its proof.", classes="empty")
