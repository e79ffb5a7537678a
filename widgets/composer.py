from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea

from ..tools.common.text import strip_controls

if TYPE_CHECKING:
    from .suggestions import Suggestions

# A longer draft would make every key slow.
MAX_PASTED_CHARACTERS = 200_000

_EDITING = {
    key: binding.action
    for binding in Binding.make_bindings(TextArea.BINDINGS)
    if binding.action.startswith(("cursor_", "delete_", "undo"))
    for key in binding.key.split(",")
}


class Composer(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    class Closed(Message):
        """Ctrl+D on an empty draft."""

    def __init__(self) -> None:
        super().__init__(
            placeholder="Ask Aries. / commands, @ files, ! shell, Ctrl+J new line", highlight_cursor_line=False
        )
        self.cursor_blink = False  # It would be the only work that an idle app does.
        self.suggestions: Suggestions | None = None
        # What was sent before, oldest first, and which of it is in the draft's place.
        self.past: list[str] = []
        self._recalled: int | None = None
        self._set_aside = ""
        # How many texts have been given back.
        self.returned = 0

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    def take(self) -> str:
        text = self.text.strip()
        self.past, self._recalled = [*(each for each in self.past if each != text), text], None
        self.clear()
        return text

    def remember(self, earlier: list[str]) -> None:
        self.past, self._recalled = [*(each for each in earlier if each not in self.past), *self.past], None

    def forget_past(self) -> None:
        self.past, self._recalled = [], None

    def give_back(self, text: str) -> None:
        self.returned += 1
        self.insert(f"{text}\n" if self.text else text, (0, 0))

    def bring_back(self, text: str) -> None:
        """One of the past messages. The arrow down leads back to the draft."""
        self._set_aside = self._set_aside if self._is_untouched else self.text
        self._recalled = self.past.index(text) if text in self.past else None
        self.set_draft(text)

    def set_draft(self, text: str) -> None:
        """It can be undone with Ctrl+Z."""
        self.replace(strip_controls(text), (0, 0), self.document.end, maintain_selection_offset=False)

    async def on_paste(self, event: events.Paste) -> None:
        if len(event.text) > MAX_PASTED_CHARACTERS:
            self.notify(f"A paste may have {MAX_PASTED_CHARACTERS:,} characters. Attach a file with @ instead.")
            event.text = ""
        # TextArea's own handler runs next, and would pass escape codes on to the terminal.
        event.text = strip_controls(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    async def on_key(self, event: events.Key) -> None:
        if (
            self._suggest(event.key)
            or self._recall(event.key)
            or self._end_line(event.key)
            or await self._edit(event.key)
        ):
            event.stop()
            event.prevent_default()

    def _suggest(self, key: str) -> bool:
        """Enter sends what was typed, unless a suggestion has been picked out with the arrows."""
        if not (menu := self.suggestions) or not menu.display or self._is_untouched:
            # With nothing to complete, Tab must not carry the rest of a sentence into a pane's keys.
            return key in ("tab", "shift+tab")
        if key in ("up", "down"):
            menu.move(1 if key == "down" else -1)
        elif key == "tab" or (key == "enter" and menu.moved):
            if self.before_cursor.endswith(menu.typed):
                row, column = self.cursor_location
                self.replace(
                    menu.chosen, (row, column - len(menu.typed)), (row, column), maintain_selection_offset=False
                )
            menu.offer("", [])
        else:
            return key == "shift+tab"
        return True

    @property
    def _is_untouched(self) -> bool:
        return self._recalled is not None and self.text == self.past[self._recalled]

    def _recall(self, key: str) -> bool:
        at = self._recalled if self._recalled is not None and self._is_untouched else len(self.past)
        if key == "up" and at and (self._is_untouched or self.navigator.is_first_wrapped_line(self.cursor_location)):
            self.bring_back(self.past[at - 1])
        elif key == "down" and at + 1 < len(self.past):
            self.bring_back(self.past[at + 1])
        elif key == "down" and self._is_untouched:
            self._recalled = None
            self.set_draft(self._set_aside)
        else:
            return False
        return True

    async def _edit(self, key: str) -> bool:
        """Left to its binding, a key such as Backspace would be overtaken by the letters that follow it in a burst."""
        return key in _EDITING and await self.app.run_action(_EDITING[key], self)

    def _end_line(self, key: str) -> bool:
        row, column = self.cursor_location
        if key == "enter" and self.before_cursor.endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column), maintain_selection_offset=False)
        elif key in ("ctrl+j", "shift+enter", "alt+enter"):
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif key == "enter":
            if self.text.strip():
                # Not through its own queue, where an Esc typed right after would get ahead of it.
                self.screen.post_message(self.Submitted(self.take()))
        elif key == "ctrl+d" and not self.text:
            self.post_message(self.Closed())
        else:
            return False
        return True
