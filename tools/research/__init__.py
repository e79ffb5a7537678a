"""Searching and reading the web, a browser, notes and a calculator."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import browsing, calculator, download, notes, reading, search

    return [*tools_in(search, reading, download), *browsing.browser_tools(), *tools_in(notes, calculator)]
