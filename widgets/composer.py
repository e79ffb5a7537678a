from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from ..tools.text import strip_controls


class Composer(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    class Closed(Message):
        """Ctrl+D on an empty draft."""

    def __init__(self) -> None:
        super().__init__(placeholder="Ask Aries. Enter sends, Ctrl+J starts a new line.", highlight_cursor_line=False)

    def take(self) -> str:
        text = self.text.strip()
        self.clear()
        return text

    def give_back(self, text: str) -> None:
        self.insert(f"{text}\n" if self.text else text, (0, 0))

    async def _on_paste(self, event: events.Paste) -> None:
        # TextArea's own handler runs next, and would pass escape codes on to the terminal.
        event.text = strip_controls(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    async def _on_key(self, event: events.Key) -> None:
        row, column = self.cursor_location
        if event.key == "enter" and self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column), maintain_selection_offset=False)
        elif event.key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif event.key == "enter":
            if self.text.strip():
                # Not through its own queue, where an Esc typed right after would get ahead of it.
                self.screen.post_message(self.Submitted(self.take()))
        elif event.key == "ctrl+d" and not self.text:
            self.post_message(self.Closed())
        else:
            return
        event.stop()
        event.prevent_default()
