"""Telling the model where and when it is, and again when that changes. It blocks."""

import os
import platform
from datetime import datetime
from zoneinfo import ZoneInfo

from ...tools.common.text import one_line
from .. import events as ev
from ..config import Config
from ..session.state import State
from ..workspace.git import DETACHED, current_branch

_HEADING = "This has changed. "


def place_of(config: Config, mode: ev.ToolMode) -> str:
    system = {"Darwin": "macOS"}.get(platform.system(), platform.system())
    name = current_branch(config.project)
    branch = f", on {name if name == DETACHED else f'the git branch {one_line(name, 100)}'}" if name else ""
    if mode == "guided":
        return f"You are on {system}{branch}. Paths are relative to the project's folder."
    where = f"You are on {system}{branch}. Paths and commands start in {one_line(str(config.folder), 500)}"
    if not config.subfolder:
        return f"{where}, the project's folder."
    top = os.path.relpath(config.project, config.folder)
    return f"{where}. The project is all of {top}, and Aries's own reports name files from there."


def day_of(config: Config) -> str:
    zone = config.settings.timezone
    now = datetime.now(ZoneInfo(zone)) if zone else datetime.now().astimezone()
    return f"Today is {now:%A %Y-%m-%d} ({zone or now.tzname()}, {now:%z})."


def news_of_place(config: Config, state: State) -> list[ev.Event]:
    """A message, since the start of the prompt has to stay as it is."""
    epoch = state.epoch
    if not epoch or (epoch.mode == "guided" and state.run.replies):
        return []
    told = (each.text for each in reversed(state.history.messages) if each.text.startswith(_HEADING))
    now = f"{place_of(config, epoch.mode)} {day_of(config)}"
    if now in next(told, epoch.system):
        return []
    return [ev.RuntimeMessage(text=_HEADING + now, purpose="place", leads=True)]
