from collections.abc import Mapping, Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from ..tools.text import reveal_controls
from . import content
from .content import MUTED

T = TypeVar("T")

MAX_DIFF_LINES = 5000


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def frame(self, title: str, keys: str) -> VerticalScroll:
        frame = VerticalScroll(id="frame")
        frame.border_title, frame.border_subtitle = content.plain(title), keys
        return frame


class Picker(Dialog[str]):
    """One choice among (value, remark) pairs."""

    AUTO_FOCUS = "OptionList"

    def __init__(self, title: str, choices: Sequence[tuple[str, str]], footnote: str) -> None:
        super().__init__()
        self._heading, self._choices, self._footnote = title, choices, footnote

    def compose(self) -> ComposeResult:
        width = max((len(value) for value, _ in self._choices), default=0) + 2
        with self.frame(self._heading, "Enter chooses · Esc closes"):
            rows = (content.plain(value.ljust(width)) + Content.styled(note, MUTED) for value, note in self._choices)
            yield OptionList(*map(Option, rows), markup=False)
            yield Static(content.plain(self._footnote, MUTED))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._choices[event.option_index][0])


class Question(Dialog[str]):
    """One line of text."""

    AUTO_FOCUS = "Input"

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self._heading, self._hint = title, hint

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "Enter confirms · Esc closes"):
            yield Input(placeholder=self._hint, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class Confirmation(Dialog[str]):
    """A text to read, and the keys that act on it. Its result is the key."""

    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, text: str, keys: Mapping[str, str]) -> None:
        super().__init__()
        self._heading, self._text, self._keys = title, text, keys

    def compose(self) -> ComposeResult:
        keys = [f"{key} {does}" for key, does in self._keys.items()]
        with self.frame(self._heading, " · ".join([*keys, "Esc cancels"])):
            yield Static(Content(reveal_controls(self._text.rstrip()).expandtabs(4)))

    def on_key(self, event: events.Key) -> None:
        if event.key in self._keys and self.is_active:
            event.stop()
            self.dismiss(event.key)


class Diffs(Dialog[None]):
    """A diff for each file; an empty one stands for a file whose content cannot be shown."""

    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, diffs: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._heading, self._diffs = title, diffs

    def compose(self) -> ComposeResult:
        share = max(MAX_DIFF_LINES // len(self._diffs), 10)
        hidden = Content.styled("(binary, not kept, or only its mode changed)", MUTED)
        parts = (
            content.lines(content.plain(path, "bold $primary"), content.diff(text, share) if text else hidden)
            for path, text in self._diffs[: MAX_DIFF_LINES // share]
        )
        with self.frame(self._heading, "↑↓ scroll · Esc closes"):
            yield Static(Content("\n\n").join(parts))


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
