"""Two corrections to the way in which Textual reads a terminal."""

import time
from collections.abc import Iterable

from textual.message import Message

from ...tools.common.text import strip_controls
from ...widgets.composer import MAX_PASTED_CHARACTERS
from .compat import XTermParser

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
TYPED_AHEAD_SECONDS = 0.1
# Enough of a paste for the composer to refuse it, even once its control characters are gone.
MAX_HELD_CHARACTERS = 4 * MAX_PASTED_CHARACTERS


class Keyboard(XTermParser):
    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: str | None = None
        self._first_read_by = time.monotonic() + TYPED_AHEAD_SECONDS

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            return super().feed(data)
        # Before Aries had the terminal, Enter was turned into a line feed. Several lines may be a paste, and stay one.
        if (
            time.monotonic() < self._first_read_by
            and data.count("\n") == 1
            and self._pasted is None
            and PASTE_START not in data
        ):
            data = data.replace("\n", "\r") if data.partition("\n")[2][:1] in ("", "\x1b") else data
        self._first_read_by = 0
        return super().feed(cleaned) if (cleaned := self._with_clean_pastes(data)) else ()

    def _with_clean_pastes(self, data: str) -> str:
        """Textual takes an escape code in a paste for its end, and the rest for keys, Enter among them."""
        ready = ""
        while True:
            if self._pasted is None:
                keys, start, data = data.partition(PASTE_START)
                ready += keys
                if not start:
                    return ready
                self._pasted = ""
            text, end, data = (self._pasted + data).partition(PASTE_END)
            if len(text) > MAX_HELD_CHARACTERS:  # Its last characters may be the start of the end mark.
                text = text[: MAX_HELD_CHARACTERS - len(PASTE_END)] + text[-len(PASTE_END) :]
            self._pasted = None if end else text
            if not end:
                return ready
            ready += PASTE_START + strip_controls(text.replace("\r\n", "\n").replace("\r", "\n")) + PASTE_END
