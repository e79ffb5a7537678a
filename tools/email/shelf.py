from ..assistant import triage
from ..definition import Tool, tools_in
from . import filing, reading, writing


def tools() -> list[Tool]:
    return tools_in(reading, triage, filing, writing)
