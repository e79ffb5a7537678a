"""The Trace pane: the details of a step, and the inner state for whoever asks."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.views.trace import Span, details, request_of
from ....widgets.dialogs import Details
from ....widgets.pane import Pane
from ....widgets.trace import TracePane
from ..context import Presenter

if TYPE_CHECKING:
    from ....agents.mind.state import Mind

SPARKLINE_LENGTH, THOUGHTS_SHOWN = 20, 5
_LEGEND = "Each is worked out from the log, from 0 to 1, and its line shows how it has moved."


class TracePresenter(Presenter):
    # While it is on show, and the last event that it has taken in.
    _mind: "Mind | None" = None
    _seen = 0

    async def keep_current(self) -> None:
        self._ui.panes.trace.offers_inner_state = self._ui.config.settings.mind.show

    def handle(self, request: Pane.Request) -> None:
        conversation = self._ui.panes.conversation
        if isinstance(request, TracePane.Opened):
            self._ui.do(partial(self._show_details, request.span))
        elif isinstance(request, TracePane.Located):
            self._ui.lead_to(conversation, found=conversation.select_call(request.seq))
        elif isinstance(request, TracePane.InnerStateToggled):
            self._ui.do(self._toggle_inner_state)

    def reset(self) -> None:
        self._mind = None

    async def show(self, event: ev.Event, *, live: bool) -> None:
        if self._mind and event.seq > self._seen:
            with self._ui.panes.trace.guarded():
                self._mind.apply(event)
                self._ui.panes.trace.show_inner_state(_lines_of(self._mind))

    async def _toggle_inner_state(self) -> None:
        def load() -> "Mind":
            from ....agents.mind.state import Mind

            return Mind(log)

        if self._mind:
            self._mind = None
        else:
            log = await self._ui.agent.store.events(self._ui.shown_session)
            self._mind, self._seen = await asyncio.to_thread(load), log[-1].seq if log else 0
        self._ui.panes.trace.show_inner_state(_lines_of(self._mind) if self._mind else ())

    async def _show_details(self, span: Span) -> None:
        sections, first = details(span), span.events[0]
        if isinstance(first, ev.ModelReply):
            log = await self._ui.agent.store.events(first.session)
            sections += await asyncio.to_thread(request_of, first, log)
        await self._ui.app.push_screen(Details(f"{span.seq} · {span.label}", sections))


def _lines_of(mind: "Mind") -> list[str]:
    from ....agents.mind.report import NOTE, gauges

    thoughts = (f"~ {each.text}" for each in list(mind.thoughts)[-THOUGHTS_SHOWN:])
    return [f"{NOTE} {_LEGEND}", "", *gauges(mind, SPARKLINE_LENGTH), "", *thoughts]
