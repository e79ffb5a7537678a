"""Python imports this at startup. It loads each `aries_*` probe beside it, and then the module that it hides."""

# Importing pathlib would slow the start of every Python process.
# ruff: noqa: PTH100, PTH120, PTH208, UP036

import os
import sys


def _start():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    # A wrapper may run on any Python, so this file keeps to the syntax that all of them read.
    if sys.version_info >= (3, 8):
        for name in sorted(os.listdir(here)):
            if name.startswith("aries_") and name.endswith(".py"):
                __import__(name[:-3])
    if sys.version_info >= (3, 5):
        _load_hidden(here)


def _load_hidden(here):  # type: (str) -> None
    from importlib.machinery import PathFinder

    places = [os.path.abspath(place) for place in sys.path]
    later = [place for place in places[places.index(here) :] if place != here]
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


_start()
