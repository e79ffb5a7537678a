from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ..agents import events as ev
from ..agents.views import describe
from . import content
from .pane import Pane, key_for
from .styles import MUTED, WARN

MAX_PREVIEW_LINES = 5000
# A key meant for the last question must not answer one that has only just taken its place.
SETTLE_SECONDS = 0.15


class ApprovalsPane(Pane):
    TITLE = "Approvals"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer(True)"),
        Binding("n", "answer(False)"),
        Binding("a", "always"),
    ]

    @dataclass
    class Answered(Pane.Request):
        question: ev.ApprovalRequested
        allow: bool
        words: str

    @dataclass
    class RuleWanted(Pane.Request):
        question: ev.ApprovalRequested

    @dataclass
    class Changed(Pane.Request):
        asking: bool

    def __init__(self) -> None:
        super().__init__()
        self.question: ev.ApprovalRequested | None = None
        self._seen: ev.ApprovalRequested | None = None
        self._check_id = ""
        self._body = Static()
        self._scroll = VerticalScroll(self._body)
        self._keys = Static(id="keys")

    def compose(self) -> ComposeResult:
        self._draw()
        yield self._scroll
        yield self._keys

    async def reset(self) -> None:
        self.ask(None)

    async def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.CheckCalled):
            self._check_id = event.call_id
        if isinstance(event, ev.Approval | ev.CallEnded) and self.question and self.question.call_id == event.call_id:
            self.ask(None)

    def ask(self, question: ev.ApprovalRequested | None) -> None:
        """Only a question that is really waiting comes here; one in a replay does not."""
        self.question, self._seen = question, None
        self.post_message(self.Changed(question is not None))
        drawn = False
        with self.guarded():
            self._draw()
            drawn = True
        if question and drawn:  # What could not be shown cannot be allowed.
            self._scroll.scroll_home(animate=False)
            self.call_after_refresh(self.set_timer, SETTLE_SECONDS, lambda: self._arm(question))

    @property
    def answerable(self) -> bool:
        """Whether a question waits whose preview, not just its heading, is on screen."""
        return self._seen is not None and self.screen.is_active and self._scroll.region.height > 1

    def answer(self, *, allow: bool, words: str = "") -> bool:
        if not self.question or not self.answerable:
            if self._seen and self.screen.is_active:
                self.notify(f"There is no room to show this. {key_for(self, 'approvals')} gives it more.")
            return False
        self._seen = None
        self.post_message(self.Answered(self.question, allow, words))
        return True

    def action_answer(self, allow: bool) -> None:
        self.answer(allow=allow)

    def action_always(self) -> None:
        if self.question and self.answerable:
            self.post_message(self.RuleWanted(self.question))

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_keys)

    def _arm(self, question: ev.ApprovalRequested) -> None:
        if question is self.question:
            self._seen = question
            self._draw_keys()

    def _draw(self) -> None:
        question = self.question
        self.set_class(question is not None, "-asking")
        self.border_title = f"{self.TITLE} (1)" if question else self.TITLE
        self._keys.display = question is not None
        self._draw_keys()
        if question is None:
            self._body.update(Content.styled("Writes and commands wait here.", MUTED))
            return
        is_check = question.call_id == self._check_id and question.name != ev.PROVE
        name, reason = describe.asking("check" if is_check else question.name, question.reason)
        heading = Content.assemble((name, "bold"), " ", reason)
        warning = [content.plain(f"! {question.warning}", WARN)] if question.warning else []
        self._body.update(content.lines(heading, *warning, content.preview(question.preview, MAX_PREVIEW_LINES)))

    def _draw_keys(self) -> None:
        is_check = self.question and self.question.call_id == self._check_id
        third = ("skip_check", "skip") if is_check else ("deny_with_draft", "deny with your draft")
        keys = [
            (key_for(self, action, short=True), does) for action, does in (("allow", "allow"), ("deny", "deny"), third)
        ]
        own = key_for(self, "approvals", short=True)
        if self.question and self.question.rules:
            keys.insert(2, (f"{own} a", "always"))
        if self._seen and self._scroll.max_scroll_y:
            keys.insert(2, (own, "more ↓"))
        self._keys.update(Content("  ").join(Content.assemble((key, f"bold {WARN}"), " ", does) for key, does in keys))
