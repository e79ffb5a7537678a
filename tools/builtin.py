"""The tools that every prompt lists, and the groups that are imported when a model first looks for more."""

from . import assistant, calendar, email, language, research, tasks
from .code.read import read_file
from .code.search import glob, grep
from .code.write import edit_file, write_file
from .registry import ToolGroup
from .shell.bash import bash

BUILTIN_TOOLS = (read_file, write_file, edit_file, bash, grep, glob)

WEB_TOPICS = "http https www web website webpage internet online url research browse browser download news"

TOOL_GROUPS = (
    ToolGroup(research.tools, "web, browser, notes, calculator", f"{WEB_TOPICS} notes calculate"),
    ToolGroup(
        lambda: email.tools(*assistant.mail_tools()),
        "email",
        "mail email gmail inbox unread message reply forward draft archive attachment",
        ("email_search", "email_triage"),
        is_daily=True,
    ),
    ToolGroup(
        calendar.tools,
        "calendar",
        "calendar meeting event appointment schedule reschedule agenda free busy slot invite invitation conflict book",
        ("calendar_list_events", "calendar_create_event"),
        is_daily=True,
    ),
    ToolGroup(
        lambda: [*tasks.tools(), *assistant.task_tools()],
        "tasks",
        "task todo remind reminder overdue deadline due subtask chore",
        ("tasks_list", "tasks_create"),
        is_daily=True,
    ),
    # A group with no topics would be offered to every small model.
    ToolGroup(language.tools, "code symbols", "lsp"),
)
