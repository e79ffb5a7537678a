from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content

from ..agents import events as ev
from ..agents.views import describe
from ..tools.common.text import one_line
from . import content
from .pane import Pane, key_for
from .styles import BAD, GOOD, MUTED, WARN
from .wrapping import Hint, Wrapped, hanging, height_of, hints

MAX_PREVIEW_LINES = 5000
# A key meant for the last question must not answer one that has only just taken its place.
SETTLE_SECONDS = 0.15
# The border, the padding and the scrollbar.
FRAME_WIDTH = 5
# On a shorter screen, a diff's unchanged lines would push its change out of sight.
TALL_ENOUGH, VERY_SHORT = 40, 18
EMPTY = "Nothing waits. Before Aries writes a file or runs a command, it shows here what will happen."


class ApprovalsPane(Pane):
    TITLE = "Approvals"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer(True)"),
        Binding("n", "answer(False)"),
        Binding("a", "always"),
        Binding("d", "deny_with_draft"),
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

    class DraftWanted(Pane.Request):
        """As the reason for a no."""

    @dataclass
    class Changed(Pane.Request):
        asking: bool

    def __init__(self) -> None:
        super().__init__()
        self.question: ev.ApprovalRequested | None = None
        self._seen: ev.ApprovalRequested | None = None
        self._check_id = ""
        self._has_draft = False
        self.left_out: frozenset[str] = frozenset()
        # The one approval at which auto mode is spelled out.
        self._first_offer = ""
        # The last question, and how it was answered.
        self._asked: ev.ApprovalRequested | None = None
        self._last = Content()
        self._shown = Content()
        self._body, self._keys = Wrapped(), Wrapped()
        self._scroll = VerticalScroll(self._body)
        self._lines, self._heading_lines, self._drawn_for = 0, 0, (0, 0)

    def compose(self) -> ComposeResult:
        yield self._scroll
        yield self._keys

    def on_mount(self) -> None:
        self._draw()

    def set_open(self, is_open: bool) -> None:
        super().set_open(is_open)
        if self.is_attached and not self.question:
            self._draw()

    async def reset(self) -> None:
        self._last = Content()
        self.ask(None)

    async def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.CheckCalled):
            self._check_id = event.call_id
        if isinstance(event, ev.ApprovalRequested):
            self._asked = event
        elif isinstance(event, ev.Approval) and self._asked and self._asked.call_id == event.call_id:
            asked, style = self._asked, GOOD if event.decision == "allowed" else BAD
            subject = asked.preview.text if asked.preview.kind == "command" else self._heading(asked).plain
            self._last = Content.assemble((f"Last {event.decision}: ", style), one_line(subject, 200))
            self._draw()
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
        last_in_sight = self._scroll.scroll_y + self._scroll.region.height
        reaches_preview = last_in_sight > min(self._heading_lines, height_of(self._shown) - 1)
        return self._seen is not None and self.screen.is_active and bool(self._scroll.region) and reaches_preview

    def answer(self, *, allow: bool, words: str = "", auto: bool = False) -> bool:
        if not self.question or not self.answerable:
            if self._seen and self.screen.is_active:
                self.notify(f"The preview is out of sight. {key_for(self, 'approvals')} and ↓ bring it in.")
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
        return (
            f"yna{'d' * self._has_draft}{'f' * bool(self.files)}{'m' * self.question.offers_auto}"
            if self.question
            else ""
        )

    def note_draft(self, has_draft: bool) -> None:
        if has_draft != self._has_draft:
            self._has_draft = has_draft
            self._draw_keys()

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

    def action_deny_with_draft(self) -> None:
        self.post_message(self.DraftWanted())

    def action_always(self) -> None:
        if self.question and self.answerable:
            self.post_message(self.RuleWanted(self.question))

    def fit(self) -> None:
        if (self._width, self.app.size.height) != self._drawn_for:
            self._draw()
        self.call_after_refresh(self._draw_keys)

    def on_descendant_focus(self) -> None:
        self._draw_keys()

    def on_descendant_blur(self) -> None:
        self._draw_keys()

    def _arm(self, question: ev.ApprovalRequested) -> None:
        if question is self.question:
            self._seen = question
            self._draw_keys()

    @property
    def _width(self) -> int:
        return max((self.outer_size.width or self.app.size.width) - FRAME_WIDTH, 1)

    def _heading(self, question: ev.ApprovalRequested) -> Content:
        is_check = question.call_id == self._check_id and question.name != ev.PROVE
        name, reason = describe.asking("check" if is_check else question.name, question.reason)
        return Content.assemble((name, "bold"), " ", reason)

    def _draw(self) -> None:
        question, width = self.question, self._width
        self.set_class(question is not None, "-asking")
        self.remark(Content.styled("waiting for you", WARN) if question else "writes and commands wait here")
        if question:
            warning = [content.plain(f"! {question.warning}", WARN)] if question.warning else []
            context = 3 if self.app.size.height >= TALL_ENOUGH else 1
            head = hanging(content.lines(self._heading(question), *warning), width)
            self._heading_lines = height_of(head)
            body = content.lines(
                head, content.preview(question.preview, MAX_PREVIEW_LINES, width, self.left_out, context)
            )
        else:
            idle = filter(None, [Content.styled(EMPTY, MUTED), self._last])
            body = hanging(content.lines(*idle), width) if self.is_open else Content()
        self._shown, self._drawn_for = body, (width, self.app.size.height)
        self._body.update(lambda _: body)
        self._draw_keys()

    def _draw_keys(self) -> None:
        keys = hints(self._usable_keys(self.question), self._width, WARN) if self.question else Content()
        if keys:  # On a very short screen, the preview needs the room more than the rarer keys do.
            keys = keys.split()[0] if self.app.size.height < VERY_SHORT else Content("\n") + keys
        self._keys.display = bool(keys)
        self._keys.update(lambda _: keys)
        self.need(height_of(self._shown) + height_of(keys) + bool(keys))  # With the last line of its frame.

    def _usable_keys(self, question: ev.ApprovalRequested) -> list[Hint]:
        """Inside the pane a letter is enough. Elsewhere it follows the pane's key, if no other key works."""
        own, is_inside = key_for(self, "approvals"), self.has_focus_within

        def key(letter: str, action: str = "") -> str:
            return letter if is_inside else key_for(self, action) or f"{own} {letter}"

        more = [("↓" if is_inside else own, "more")] if self._seen and self._scroll.max_scroll_y else []
        if question.options is not None:
            reply = [] if is_inside else [("Enter", "answers with your draft")]
            return [
                *reply,
                (key("y", "allow"), "choose" if question.options else "yes"),
                (key("n", "deny"), "no"),
                *more,
            ]
        keys = [(key("y", "allow"), "allow"), (key("n", "deny"), "deny"), *more]
        keys += [(key("a"), "always")] if question.rules and not self.left_out else []
        keys += [(key("f"), "leave a file out")] if self.files else []
        keys += [(key_for(self, "skip_check"), "skip")] if question.call_id == self._check_id else []
        keys += [(key("d", "deny_with_draft"), "deny with your draft")] if self._has_draft else []
        if question.call_id == self._first_offer:
            keys.append((key("m"), "auto mode: edits and sandboxed commands run unasked"))
        return keys
