"""The project's language servers: the errors that an edit brought, and definition, references and rename."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import rename, symbols

    return tools_in(symbols, rename)
