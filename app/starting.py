"""Making the interpreter quick while Aries loads. Only the `aries` command does this, never a library's caller."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL_THRESHOLDS = gc.get_threshold()
# Importing makes many objects and next to no garbage, and a collection looks at them all.
_WHILE_LOADING = 200_000


def hurry() -> None:
    gc.set_threshold(_WHILE_LOADING)
    # httpx loads its own command line, and Alembic's Mako a dozen highlighters, unless that fails.
    for name in ("httpx._main", "mako.ext.pygmentplugin"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def settle() -> None:
    """What is loaded by now stays for good, so later collections can pass it over."""
    if gc.get_threshold()[0] == _WHILE_LOADING:
        gc.freeze()
        gc.set_threshold(10 * _USUAL_THRESHOLDS[0])


@contextmanager
def loading() -> Iterator[None]:
    """While a thread imports, each key has to win the interpreter back from it many times."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
        settle()
