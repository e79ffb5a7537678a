from ..assistant import planning
from ..definition import Tool, tools_in
from . import editing, viewing


def tools() -> list[Tool]:
    return tools_in(editing, viewing, planning)
