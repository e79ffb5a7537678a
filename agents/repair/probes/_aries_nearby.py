"""Sees the calls that tests make to one function, and tries both of its versions on inputs near them.

Each try is a fork, so it starts from the state of the real call, changes none of it, and can be stopped.
"""

from __future__ import annotations

import dis
import os
import reprlib
import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import wraps
from io import IOBase
from itertools import islice

# Taken now, since tests may mock them.
from json import dumps, loads
from os import _exit, close, fork, pipe, read, waitpid, write
from pathlib import Path
from time import monotonic
from types import CoroutineType, GeneratorType
from typing import Any

from _aries_inputs import near_calls  # type: ignore[import-not-found]

MAX_INPUTS_A_CALL = 20
MAX_YIELDED = 1_000
# For the calls of the tests that the fix is for, and as much again for the others.
BUDGET_SECONDS = 0.8
# Processor time, so that a busy machine does not make a hang.
QUICK_SECONDS = 0.05
HANG_SECONDS = 0.5
# A try that is waiting for something shows nothing.
WAIT_SECONDS = 3

_FOLDER = Path(__file__).parent
_PLAN = loads((_FOLDER / "plan.json").read_text(encoding="utf-8"))
_RECORDS = os.open(_FOLDER / "records.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def watch(old: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(new: Callable[..., Any]) -> Callable[..., Any]:
        probe = _Probe(old, new)

        @wraps(new)
        def watched(*arguments: Any, **options: Any) -> Any:
            return probe.call(arguments, options)

        return watched

    return decorate


class _Probe:
    def __init__(self, old: Callable[..., Any], new: Callable[..., Any]) -> None:
        self._old = old
        self._new = new
        # While there is one, calls go straight to it: they are the function's own.
        self._running: Callable[..., Any] | None = None
        self._seconds_left = {True: BUDGET_SECONDS, False: BUDGET_SECONDS * (1 if _PLAN["tests"] else 2)}
        self._seen: set[str] = set()
        self._meant: set[type] = set()
        self._has_receiver = "." in _PLAN["name"] and new.__code__.co_varnames[:1] in (("self",), ("cls",))

    def call(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if self._running:
            return self._running(*arguments, **options)
        self._running = self._new
        try:
            with suppress(Exception):
                self._explore(arguments, options)
            result = self._new(*arguments, **options)
        except Exception as error:
            self._note_meant(error)
            raise
        finally:
            self._running = None
        if isinstance(result, GeneratorType):
            return self._watch_generator(result)
        return self._watch_coroutine(result) if isinstance(result, CoroutineType) else result

    def _watch_generator(self, generator: Any) -> Generator[Any, Any, Any]:
        try:
            return (yield from generator)
        except Exception as error:
            self._note_meant(error)
            raise

    async def _watch_coroutine(self, coroutine: Any) -> Any:
        try:
            return await coroutine
        except Exception as error:
            self._note_meant(error)
            raise

    def _note_meant(self, error: Exception) -> None:
        if type(error) not in self._meant:
            self._meant.add(type(error))
            _record("meant", error=type(error).__name__)

    def _explore(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        is_wanted = _is_in_wanted_test()
        deadline = monotonic() + self._seconds_left[is_wanted]
        if self._seconds_left[is_wanted] <= 0:
            return
        try:
            calls = ((self._spell(*each), each) for each in islice(near_calls(arguments, options), MAX_INPUTS_A_CALL))
            fresh = {text: each for text, each in calls if text not in self._seen}
            # What is near a refused or a slow input is refused or slow too.
            if not fresh or "returned" not in self._try(self._new, arguments, options):
                return
            for text, each in fresh.items():
                if monotonic() > deadline:
                    return
                self._seen.add(text)
                self._compare(text, *each)
        finally:
            self._seconds_left[is_wanted] = deadline - monotonic()

    def _compare(self, text: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        _record("tried")
        if "error" not in (first := self._try(self._new, arguments, options)):
            return
        if "returned" not in (before := self._try(self._old, arguments, options)):
            return
        # Again, since one try may have left a file that the next one found.
        after = self._try(self._new, arguments, options, HANG_SECONDS)
        if after.get("error") == first["error"]:
            _record("fault", call=text, before=before["returned"], **after)

    def _spell(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
        shown = [*map(_show, arguments[self._has_receiver :]), *(f"{k}={_show(v)}" for k, v in options.items())]
        return f"{_PLAN['name'].removesuffix('.__init__')}({', '.join(shown)})"

    def _try(
        self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any], seconds: float = QUICK_SECONDS
    ) -> dict[str, Any]:
        """What it `returned`, or its `error`, which is empty for a hang. With neither, nothing is known."""
        reader, writer = pipe()
        if not (child := fork()):
            try:
                self._running = function
                _limit_time(seconds)
                write(writer, dumps(_outcome(function, arguments, options)).encode())
            finally:
                _exit(0)
        try:
            status = waitpid(child, 0)[1]
            if os.WIFSIGNALED(status):
                return {"error": ""} if os.WTERMSIG(status) == signal.SIGVTALRM else {}
            os.set_blocking(reader, False)
            with suppress(BlockingIOError):
                return dict(loads(read(reader, 65_536)))
            return {}
        finally:
            close(reader)
            close(writer)


def _is_in_wanted_test() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name not in _PLAN["tests"]:
        frame = frame.f_back
    return frame is not None


def _limit_time(seconds: float) -> None:
    # A tracer, such as that of coverage, would use up the time.
    sys.settrace(None)
    for number in (signal.SIGVTALRM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    signal.alarm(WAIT_SECONDS)


def _outcome(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    try:
        result = function(*arguments, **options)
        if isinstance(result, CoroutineType):
            import asyncio

            result = asyncio.run(result)
        if isinstance(result, Iterator) and not isinstance(result, IOBase):
            result = list(islice(result, MAX_YIELDED))
    except Warning:
        return {}
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error)[:120], "is_deliberate": _is_deliberate(error)}
    return {"returned": _show(result)}


def _is_deliberate(error: Exception) -> bool:
    """Whether it comes from a `raise` statement."""
    place: Any = error.__traceback__
    while place.tb_next:
        place = place.tb_next
    return bool(dis.opname[place.tb_frame.f_code.co_code[place.tb_lasti]] == "RAISE_VARARGS")


class _Short(reprlib.Repr):
    def repr_instance(self, x: Any, level: int) -> str:
        """Only built-in values are asked to show themselves, since the project's `__repr__` may do anything."""
        is_plain = x is None or type(x) in (bool, float, complex, bytes, range)
        return super().repr_instance(x, level) if is_plain else f"<{type(x).__name__}>"


_SHORT = _Short()
_SHORT.maxstring = _SHORT.maxother = 60
_SHORT.maxlist = _SHORT.maxtuple = 10
_show = _SHORT.repr


def _record(kind: str, **fields: Any) -> None:
    write(_RECORDS, dumps({"kind": kind, **fields}).encode() + b"\n")
