"""Every use of Textual's private names, which is why its version is pinned."""

import sys
from typing import Any, TypeVar

from textual._xterm_parser import XTermParser as XTermParser
from textual.app import App

T = TypeVar("T")


class CrashHandlingApp(App[T]):
    """Textual's own report of a crash prints every local variable, keys among them."""

    def handle_crash(self, error: Exception) -> None:
        raise NotImplementedError

    def _fatal_error(self) -> None:
        error: Any = getattr(self._exception, "error", self._exception)
        self.handle_crash(error)


def install_parser(driver: type, parser: type[XTermParser]) -> None:
    """A driver makes its own parser, by this name."""
    vars(sys.modules[driver.__module__])["XTermParser"] = parser
