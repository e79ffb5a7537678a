"""A quick start and end of the interpreter. Only the `aries` command does this, never a library's caller."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_USUAL_THRESHOLDS = gc.get_threshold()
# Importing makes many objects and next to no garbage, and a collection looks at them all.
_WHILE_LOADING, _WHILE_THE_APP_LOADS, _NEVER = 700_000, 10_000, 1_000_000


def hurry() -> None:
    gc.set_threshold(_WHILE_LOADING)
    # httpx loads its own command line, and Alembic's Mako a dozen highlighters, unless that fails.
    for name in ("httpx._main", "mako.ext.pygmentplugin"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def _is_hurrying() -> bool:
    return gc.get_threshold()[0] in (_WHILE_LOADING, _WHILE_THE_APP_LOADS)


def settle() -> None:
    """What is loaded by now stays for good, so later collections can pass it over."""
    if _is_hurrying():
        gc.freeze()
        gc.set_threshold(10 * _USUAL_THRESHOLDS[0], *_USUAL_THRESHOLDS[1:])


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Run `command` and exit with its code. Threads and exit handlers end as usual, but no module is taken apart."""
    code: int | None = None

    @atexit.register  # Before those of the command, so it runs after them.
    def leave() -> None:
        if code is not None:
            with suppress(OSError, ValueError, AttributeError):  # Python's own exit reports a stream that fails.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(code)

    sys.exit(code := command())


@contextmanager
def loading() -> Iterator[None]:
    """While a thread imports, each key has to win the interpreter back from it many times."""
    usual = sys.getswitchinterval()
    if _is_hurrying():  # The app stays, so its little garbage is worth finding: often, and among new objects alone.
        gc.freeze()
        gc.set_threshold(_WHILE_THE_APP_LOADS, _NEVER)
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        settle()
