"""Records the lines of the project that a test runs, and the values in the line that raised its error."""

from __future__ import annotations

import re
import sys
import threading
from linecache import getline
from os.path import realpath
from reprlib import Repr
from traceback import walk_tb
from types import FrameType, TracebackType
from typing import Any

from _aries_records import ROOT  # type: ignore[import-not-found]

# A traced line is many times slower, and by now a test is mostly repeating itself.
MAX_STEPS = 500_000
MAX_FRAMES = 50
MAX_VALUES = 3

# The repr of any other object seldom says what is in it.
_DATA = (str, bytes, int, float, list, tuple, dict, set, type(None))
_BRIEF = Repr()
_BRIEF.maxlevel, _BRIEF.maxlist, _BRIEF.maxtuple, _BRIEF.maxset, _BRIEF.maxdict = 2, 3, 3, 3, 6

# Each code's file name, with its real path if it is the project's own and otherwise nothing.
_FILES: dict[str, str] = {}


def _own_file(name: str) -> str:
    if name not in _FILES:
        path = "" if name.startswith("<") else realpath(name)
        _FILES[name] = path if path.startswith(ROOT + "/") and "/site-packages/" not in path else ""
    return _FILES[name]


def _values_in(frame: FrameType, line: int) -> str:
    names = dict.fromkeys(re.findall(r"(?<![\w.'\"])\w+", getline(frame.f_code.co_filename, line)))
    local = frame.f_locals
    known = [name for name in names if name in local and isinstance(local[name], _DATA)]
    return ", ".join(f"{name} = {_BRIEF.repr(local[name])}" for name in known[:MAX_VALUES])


class Tracer:
    """It starts as it is made."""

    def __init__(self) -> None:
        self._lines: set[tuple[str, int]] = set()
        self._steps = 0
        self._stack = self._values = ""
        self._previous = sys.gettrace()
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def note_error(self, traceback: TracebackType | None) -> None:
        own = [(frame, line) for frame, line in walk_tb(traceback) if _own_file(frame.f_code.co_filename)][-MAX_FRAMES:]
        if own and not self._stack:
            self._stack = "\n".join(f"{_own_file(frame.f_code.co_filename)}:{line}" for frame, line in own)
            # An object inside a list may run the project's code to show itself, and that is no part of the test.
            tracing = sys.gettrace()
            sys.settrace(None)
            self._values = _values_in(*own[-1])
            sys.settrace(tracing)

    def stop(self) -> dict[str, Any]:
        """The fields of a `trace` record."""
        sys.settrace(self._previous)
        threading.settrace(self._previous)
        lines: dict[str, list[int]] = {}
        # A thread of the test's may still be running.
        for name, line in self._lines.copy():
            lines.setdefault(_FILES[name], []).append(line)
        return {"lines": lines, "message": self._stack, "values": self._values}

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._on_line if _own_file(frame.f_code.co_filename) else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._lines.add((frame.f_code.co_filename, frame.f_lineno))
        self._steps += 1
        if self._steps >= MAX_STEPS:
            sys.settrace(None)
        return self._on_line
