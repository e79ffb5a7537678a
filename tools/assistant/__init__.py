"""Tools that span mail, calendar and tasks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..definition import Tool


def mail_tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import invitations, mail_tasks, messages, triage

    return tools_in(messages, triage, mail_tasks, invitations)


def task_tools() -> list["Tool"]:
    from ..definition import tools_in
    from . import planning

    return tools_in(planning)
