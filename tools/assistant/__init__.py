"""Tools that span mail, calendar and tasks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def mail_tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import triage

    return tools_in(triage)


def task_tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import planning

    return tools_in(planning)
