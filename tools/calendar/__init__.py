"""The user's calendars behind one interface: local, CalDAV, Google, and read-only ICS."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import editing, viewing

    return tools_in(viewing, editing)
