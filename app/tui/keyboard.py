"""Corrections to the way in which Textual reads a terminal."""

import os
import re
import select
import sys
import time
from collections.abc import Iterable

from textual.constants import ESCAPE_DELAY
from textual.events import Key
from textual.message import Message

from ...tools.common.text import strip_controls
from ...widgets.composer import MAX_PASTED_CHARACTERS
from .compat import XTermParser

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
TYPED_AHEAD_SECONDS = 0.1
# Enough of a paste for the composer to refuse it, even once its control characters are gone.
MAX_HELD_CHARACTERS = 4 * MAX_PASTED_CHARACTERS
# How long the rest of a sequence may take, as over a slow link.
SEQUENCE_SECONDS = 1.0
# How long an escape code waits for a second character before it is Esc. Textual's own default is 100 ms.
ESCAPE_SECONDS = ESCAPE_DELAY if "ESCDELAY" in os.environ else 0.015

_UNFINISHED = re.compile(r"\x1b(?:\[[0-9:;]*)?\Z")
# In the kitty protocol: a key, its modifiers, and the code points of the text that it made.
_KEY_WITH_TEXT = re.compile(r"\x1b\[[0-9:]*;[0-9:]*;([0-9:]+)u")


class Keyboard(XTermParser):
    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: str | None = None
        # The start of a sequence, and until when its rest is waited for.
        self._held, self._held_until = "", 0.0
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
        data, self._held = self._held + data, ""
        ready = self._with_clean_pastes(data)
        if self._pasted is None and (start := _UNFINISHED.search(ready)) and len(start[0]) < MAX_HELD_CHARACTERS:
            ready, self._held = ready[: start.start()], start[0]
            self._held_until = time.monotonic() + (SEQUENCE_SECONDS if self._held[1:] else ESCAPE_SECONDS)
        return super().feed(ready) if (ready := _KEY_WITH_TEXT.sub(_one_key_each, ready)) else ()

    def tick(self) -> Iterable[Message]:
        yield from super().tick()
        # The driver's next tick would come a tenth of a second later, so Esc is waited for here.
        left = self._held_until - time.monotonic()
        if self._held == "\x1b" and left > 0 and select.select([0], [], [], left)[0]:
            return
        if self._held and time.monotonic() >= self._held_until:
            held, self._held = self._held, ""
            yield from super().feed(held) if held[1:] else [Key("escape", held)]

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


def _one_key_each(sequence: re.Match[str]) -> str:
    """Textual gives up on a sequence of over 32 characters, and takes text that Enter has committed for Enter."""
    points = [int(each) for each in sequence[1].split(":") if 0 < len(each) < 8]
    if len(points) == sequence[1].count(":") + 1 == 1 and points[0] < 128:
        return sequence[0]
    text = "".join(chr(each) for each in points if each <= sys.maxunicode and not 0xD800 <= each <= 0xDFFF)
    return "".join(f"\x1b[0;;{ord(each)}u" for each in strip_controls(text))
