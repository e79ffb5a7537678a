from ..definition import Tool, tools_in
from . import editing, planning, viewing


def tools() -> list[Tool]:
    return tools_in(editing, viewing, planning)
