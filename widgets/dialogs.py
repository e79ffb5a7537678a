from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from ..tools.common.text import one_line, reveal_controls
from . import content
from .diffs import diff
from .styles import GOOD, MUTED
from .wrapping import Wrapped, hanging

T = TypeVar("T")

MAX_DIFF_LINES = 5000
MAX_CHOICES = 200


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def frame(self, title: str, keys: str) -> VerticalScroll:
        frame = VerticalScroll(id="frame")
        frame.border_title, frame.border_subtitle = content.plain(title), keys
        return frame


class Picker(Dialog[str]):
    """One choice among (value, remark) pairs. Typing narrows them."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"move('{action}')", priority=True)
        for key, action in (
            ("up", "cursor_up"),
            ("down", "cursor_down"),
            ("pageup", "page_up"),
            ("pagedown", "page_down"),
        )
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[tuple[str, str]],
        footnote: str,
        *,
        current: str = "",
        any_name: bool = False,
    ) -> None:
        """`current` is marked. With `any_name`, a word that is typed can be chosen too."""
        super().__init__()
        self._current, self._any_name = current, any_name
        self._heading, self._choices, self._footnote = title, choices, footnote
        self._rows, self._shown = OptionList(markup=False), list(choices)
        self._rows.can_focus = False

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "Enter chooses · Esc closes"):
            yield Input(placeholder="Type to narrow" + ", or any name" * self._any_name, compact=True)
            yield self._rows
            if self._footnote:
                yield Static(content.plain(f"\n{self._footnote}", MUTED))
        self._narrow("")

    async def action_move(self, action: str) -> None:
        await self._rows.run_action(action)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self) -> None:
        self._rows.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self.dismiss(self._shown[event.option_index][0])

    def _narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        found = (each for each in self._choices if all(word in " ".join(each).casefold() for word in words))
        self._shown = sorted(found, key=lambda each: not all(word in each[0].casefold() for word in words))[
            :MAX_CHOICES
        ]
        if self._any_name and len(words) == 1 and (name := typed.strip()) not in dict(self._shown):
            # A name with its provider is meant as it stands, though a longer one may begin with it.
            self._shown.insert(0 if "/" in name.strip("/") else len(self._shown), (name, "as typed"))
        labels = [one_line(value, 200) for value, _ in self._shown]
        width = max(map(len, labels), default=0) + 2
        rows = (
            Content.assemble(
                (("● " if value == self._current else "  ") * bool(self._current), GOOD),
                label.ljust(width),
                ("current  " * (value == self._current), GOOD),
                content.plain(note, MUTED),
            )
            for label, (value, note) in zip(labels, self._shown, strict=True)
        )
        self._rows.set_options(list(map(Option, rows)) or [Option("Nothing matches.", disabled=True)])
        at = next((n for n, (value, _) in enumerate(self._shown) if value == self._current and not words), 0)
        self._rows.highlighted = at if self._shown else None


class Question(Dialog[str]):
    """One line of text."""

    AUTO_FOCUS = "Input"

    def __init__(
        self, title: str, hint: str, text: str = "", *, note: str = "", check: Callable[[str], str] = lambda _: ""
    ) -> None:
        """`note` stands above the line. `check` says what is wrong with an answer, which is then asked for again."""
        super().__init__()
        self._heading, self._hint, self._text, self._note, self._check = title, hint, text, note, check

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "Enter confirms · Esc closes"):
            if self._note:
                yield Static(content.plain(self._note))
            yield Input(self._text, placeholder=self._hint, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if fault := self._check(answer := event.value.strip()):
            event.input.value, event.input.placeholder = "", fault
        else:
            self.dismiss(answer)


class Confirmation(Dialog[str]):
    """A text to read, and the keys that act on it. Its result is the key."""

    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, text: str, keys: Mapping[str, str]) -> None:
        super().__init__()
        self._heading, self._text, self._keys = title, text, keys
        # It can be declined with `n`, too.
        self.letters = frozenset({*keys, "n"})

    def compose(self) -> ComposeResult:
        keys = [f"{key} {does}" for key, does in self._keys.items()]
        with self.frame(self._heading, " · ".join([*keys, "Esc cancels"])):
            yield Static(Content(reveal_controls(self._text.rstrip()).expandtabs(4)))

    def on_key(self, event: events.Key) -> None:
        if event.key in self.letters and self.is_active:
            event.stop()
            self.dismiss(event.key if event.key in self._keys else None)


class Diffs(Dialog[None]):
    """A diff for each file; an empty one stands for a file whose content cannot be shown."""

    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, diffs: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._heading, self._diffs = title, diffs

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "↑↓ scroll · Esc closes"):
            yield Wrapped(self._drawing)

    def _drawing(self, width: int) -> Content:
        share = max(MAX_DIFF_LINES // len(self._diffs), 10)
        hidden = Content.styled("(binary, not kept, or only its mode changed)", MUTED)
        return Content("\n\n").join(
            content.lines(
                hanging(content.plain(path, "bold $primary"), width), diff(text, share, width) if text else hidden
            )
            for path, text in self._diffs[: MAX_DIFF_LINES // share]
        )


class Details(Dialog[None]):
    """Headed sections of text, each shown whole."""

    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, sections: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._heading, self._sections = title, sections

    def compose(self) -> ComposeResult:
        parts = (
            Content.assemble((heading, "bold $primary"), "\n", content.plain(text.rstrip()))
            for heading, text in self._sections
        )
        with self.frame(self._heading, "↑↓ scroll · Esc closes"):
            yield Static(Content("\n\n").join(parts))
