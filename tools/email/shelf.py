from ..definition import Tool, tools_in
from . import filing, reading, triage, writing


def tools() -> list[Tool]:
    return tools_in(reading, triage, filing, writing)
