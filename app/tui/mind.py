"""The inner state in the app: sparklines and thoughts in the Trace pane, and /mind."""

import asyncio
from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.errors import UsageError
from ...widgets.trace import SPARKLINE_LENGTH

if TYPE_CHECKING:
    from ...agents.mind.state import Mind
    from .controller import Controller


class MindView:
    """It is loaded with the first event on show, so an empty screen pays nothing for it."""

    def __init__(self, controller: "Controller") -> None:
        self._pane, self._is_wanted = controller.panes.trace, controller.config.settings.mind.show
        self._mind: Mind | None = None

    def reset(self) -> None:
        self._mind = None

    async def show(self, event: ev.Event) -> None:
        if not self._is_wanted or isinstance(event, ev.LiveEvent):
            return
        self._mind = mind = self._mind or await asyncio.to_thread(self._new_mind)
        if thought := mind.apply(event):
            self._pane.show_thought(event, thought.attention, thought.text)

    def _new_mind(self) -> "Mind":
        from ...agents.mind.report import gauges
        from ...agents.mind.state import Mind

        mind = Mind()
        self._pane.gauges = lambda: gauges(mind, SPARKLINE_LENGTH)
        return mind


async def mind(controller: "Controller", words: str) -> None:
    """Experimental: show the inner state; /mind keep or /mind forget for its model of you"""
    if (wish := words.strip().lower()) not in ("", "keep", "forget"):
        raise UsageError("Write /mind, /mind keep or /mind forget.")
    config, events = controller.config, await controller.agent.store.events(controller.shown_session)

    def describe() -> str:
        from ...agents.mind import profile, report, state

        found = state.Mind(events)
        if wish == "keep":
            profile.keep(config, found.user)
        elif wish:
            profile.forget(config)
        return report.report(found, profile.read(config))

    await controller.say(await asyncio.to_thread(describe), "")
