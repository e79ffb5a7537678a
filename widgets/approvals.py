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
        Binding("f", "files"),
        Binding("m", "auto"),
    ]

    @dataclass
    class Answered(Pane.Request):
        question: ev.ApprovalRequested
        allow: bool
        words: str
        left_out: frozenset[str] = frozenset()
        # Auto mode is to be on from here.
        auto: bool = False

    @dataclass
    class ChoiceWanted(Pane.Request):
        """Of a file to leave out, or of one of the model's options."""

        question: ev.ApprovalRequested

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
        self.left_out: frozenset[str] = frozenset()
        # The one approval at which auto mode is spelled out.
        self._first_offer = ""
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
        self.question, self._seen, self.left_out = question, None, frozenset()
        self._first_offer = self._first_offer or (question.call_id if question and question.offers_auto else "")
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

    def answer(self, *, allow: bool, words: str = "", auto: bool = False) -> bool:
        if not self.question or not self.answerable:
            if self._seen and self.screen.is_active:
                self.notify(f"There is no room to show this. {key_for(self, 'approvals')} gives it more.")
            return False
        if allow and self.question.options and not words:
            self.post_message(self.ChoiceWanted(self.question))
            return False
        self._seen = None
        self.post_message(self.Answered(self.question, allow, words, self.left_out, auto))
        return True

    @property
    def files(self) -> list[str]:
        """Those that can be left out: none if there is only one."""
        names = list(dict.fromkeys(edit.path for edit in self.question.edits)) if self.question else []
        return names if names[1:] else []

    @property
    def letters(self) -> str:
        """Those that do something now."""
        return f"yna{'f' * bool(self.files)}{'m' * self.question.offers_auto}" if self.question else ""

    def toggle(self, path: str) -> None:
        self.left_out ^= {path}
        self._draw()

    def action_files(self) -> None:
        if self.question and self.answerable and self.files:
            self.post_message(self.ChoiceWanted(self.question))

    def action_auto(self) -> None:
        if self.question and self.question.offers_auto:
            self.answer(allow=True, auto=True)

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
        preview = content.preview(question.preview, MAX_PREVIEW_LINES, self.left_out)
        self._body.update(content.lines(heading, *warning, preview))

    def _draw_keys(self) -> None:
        is_check = self.question and self.question.call_id == self._check_id
        third = ("skip_check", "skip") if is_check else ("deny_with_draft", "deny with your draft")
        keys = [
            (key_for(self, action, short=True), does) for action, does in (("allow", "allow"), ("deny", "deny"), third)
        ]
        own = key_for(self, "approvals", short=True)
        if self.question and self.question.rules:
            keys.insert(2, (f"{own} a", "always"))
        if self.files:
            keys.insert(2, (f"{own} f", "leave a file out"))
        if self.question and self.question.options is not None:
            allow = (keys[0][0], "choose" if self.question.options else "yes")
            keys = [("Enter", "answers with your draft"), allow, (keys[1][0], "no")]
        if self._seen and self._scroll.max_scroll_y:
            keys.insert(2, (own, "more ↓"))
        if self.question and self.question.call_id == self._first_offer:
            keys.append((f"{own} m", "auto mode: edits and sandboxed commands run unasked"))
        rows: list[Content] = []
        for hint in (Content.assemble((key, f"bold {WARN}"), " ", does) for key, does in keys):
            if rows and rows[-1].cell_length + 2 + hint.cell_length <= self.content_size.width:
                rows[-1] += Content("  ") + hint
            else:  # A key stays on one line with what it does.
                rows.append(hint)
        self._keys.update(content.lines(*rows))
