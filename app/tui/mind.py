"""The inner state in the app: sparklines and thoughts in the Trace pane, and /mind."""

import asyncio
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ...agents import events as ev
from ...agents.errors import UsageError
from ...agents.experiments import load, require
from ...widgets.trace import SPARKLINE_LENGTH

if TYPE_CHECKING:
    from .controller import Controller


class MindView:
    """It is loaded with the first event on show, so an empty screen pays nothing for it."""

    def __init__(self, controller: "Controller") -> None:
        self._pane, self._is_wanted = controller.panes.trace, controller.config.settings.mind.show
        self._report: ModuleType | None = None
        self._mind: Any = None

    def reset(self) -> None:
        self._mind = None

    async def show(self, event: ev.Event) -> None:
        if not self._is_wanted or isinstance(event, ev.LiveEvent):
            return
        self._report = report = self._report or await asyncio.to_thread(load, "mind.report")
        if not report:
            self._is_wanted = False
            return
        self._mind = mind = self._mind or report.Mind()
        self._pane.gauges = lambda: report.gauges(mind, SPARKLINE_LENGTH)
        if thought := mind.apply(event):
            self._pane.show_thought(event, thought.attention, thought.text)


async def mind(controller: "Controller", words: str) -> None:
    """Experimental: show the inner state; /mind keep or /mind forget for its model of you"""
    if (wish := words.strip().lower()) not in ("", "keep", "forget"):
        raise UsageError("Write /mind, /mind keep or /mind forget.")
    config, events = controller.config, await controller.agent.store.events(controller.shown_session)

    def describe() -> str:
        profile, state = require("mind.profile"), require("mind.state").Mind(events)
        if wish:
            profile.keep(config, state.user) if wish == "keep" else profile.forget(config)
        return str(require("mind.report").report(state, profile.read(config)))

    await controller.say(await asyncio.to_thread(describe), "")
