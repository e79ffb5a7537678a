"""The offer of a download, and its progress. Either may open in mid-sentence, so typing still reaches the draft."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import ProgressBar, Static

from ..tools.common.text import one_line, readable_size, strip_controls
from . import content
from .composer import Composer
from .dialogs import Dialog
from .styles import MUTED


class OverComposer(Dialog[bool]):
    AUTO_FOCUS = "#frame"

    def __init__(self, title: str, composer: Composer) -> None:
        super().__init__()
        self._heading, self._composer = title, composer

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character:
            self._composer.insert(event.character)
        elif event.key == "ctrl+j":
            self._composer.insert("\n")
        elif event.key == "backspace":
            self._composer.action_delete_left()
        elif event.key == "ctrl+d" and not self._composer.text:
            self.app.post_message(Composer.Closed())

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._composer.insert(strip_controls(event.text.replace("\r\n", "\n").replace("\r", "\n")))


class DownloadOffer(OverComposer):
    """Its result is True for yes, None for no, and False if the user sent their draft instead."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "dismiss(True)"),
        Binding("ctrl+n", "dismiss"),
        Binding("enter", "send_draft"),
    ]

    def __init__(self, title: str, text: str, footnote: str, composer: Composer) -> None:
        super().__init__(title, composer)
        self._text, self._footnote = text, footnote

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "Ctrl+Y downloads · Esc declines"):
            yield Static(content.plain(self._text))
            yield Static(content.plain(self._footnote, MUTED), id="footnote")

    def action_send_draft(self) -> None:
        if self._composer.text.strip():
            self.app.post_message(Composer.Submitted(self._composer.take()))
            self.dismiss(False)


class DownloadProgress(OverComposer):
    def __init__(self, title: str, composer: Composer) -> None:
        super().__init__(title, composer)
        self._stage, self._done, self._total = "Connecting", 0, 0
        self._line, self._bar = Static(), ProgressBar()

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, "Esc pauses"):
            yield self._line
            yield self._bar

    def on_mount(self) -> None:
        self._draw()
        self.set_interval(0.1, self._draw)

    def report(self, stage: str, done: int, total: int) -> None:
        """Cheap enough to call for each chunk."""
        self._stage, self._done, self._total = stage, done, total

    def _draw(self) -> None:
        amount = f": {readable_size(self._done)} of {readable_size(self._total)}" if self._total else ""
        self._line.update(content.plain(one_line(self._stage) + amount))
        self._bar.update(total=self._total or None, progress=self._done)
