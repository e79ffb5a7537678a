from collections.abc import Iterable
from functools import partial
from importlib import import_module

from .code.read import read_file
from .code.search import glob, grep
from .code.write import edit_file, write_file
from .definition import Tool
from .registry import ToolGroup
from .shell.bash import bash

BUILTIN_TOOLS = (read_file, write_file, edit_file, bash, grep, glob)

WEB_TOPICS = "http https www web website webpage internet online url research browse browser download news"


def _tools_of(package: str) -> Iterable[Tool]:
    tools: Iterable[Tool] = import_module(f".{package}.shelf", __package__).tools()
    return tools


TOOL_GROUPS = (
    ToolGroup(partial(_tools_of, "research"), "web, browser, notes, calculator", f"{WEB_TOPICS} notes calculate"),
    ToolGroup(
        partial(_tools_of, "email"),
        "email",
        "mail email gmail inbox unread message reply forward draft archive attachment",
        ("email_search", "email_triage"),
        is_daily=True,
    ),
    ToolGroup(
        partial(_tools_of, "calendar"),
        "calendar",
        "calendar meeting event appointment schedule reschedule agenda free busy slot invite invitation conflict book",
        ("calendar_list_events", "calendar_create_event"),
        is_daily=True,
    ),
    ToolGroup(
        partial(_tools_of, "tasks"),
        "tasks",
        "task todo remind reminder overdue deadline due subtask chore",
        ("tasks_list", "tasks_create"),
        is_daily=True,
    ),
)
