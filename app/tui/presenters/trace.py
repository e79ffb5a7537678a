"""The Trace pane: the details of a step, and the inner state's sparklines and thoughts."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.views.trace import Span, details, request_of
from ....widgets.dialogs import Details
from ....widgets.pane import Pane
from ....widgets.trace import SPARKLINE_LENGTH, TracePane
from ..context import Presenter

if TYPE_CHECKING:
    from ....agents.mind.state import Mind


class TracePresenter(Presenter):
    # It is loaded with the first event on show, so an empty screen pays nothing for it.
    _mind: "Mind | None" = None

    def handle(self, request: Pane.Request) -> None:
        conversation = self._ui.panes.conversation
        if isinstance(request, TracePane.Opened):
            self._ui.do(partial(self._show_details, request.span))
        elif isinstance(request, TracePane.Located):
            self._ui.lead_to(conversation, found=conversation.select_call(request.seq))

    def reset(self) -> None:
        self._mind = None

    async def show(self, event: ev.Event, *, live: bool) -> None:
        if not self._ui.config.settings.mind.show or isinstance(event, ev.LiveEvent):
            return
        with self._ui.panes.trace.guarded():
            self._mind = mind = self._mind or await asyncio.to_thread(self._new_mind)
            if thought := mind.apply(event):
                self._ui.panes.trace.show_thought(event, thought.attention, thought.text)

    async def _show_details(self, span: Span) -> None:
        sections, first = details(span), span.events[0]
        if isinstance(first, ev.ModelReply):
            log = await self._ui.agent.store.events(first.session)
            sections += await asyncio.to_thread(request_of, first, log)
        await self._ui.app.push_screen(Details(f"{span.seq} · {span.label}", sections))

    def _new_mind(self) -> "Mind":
        from ....agents.mind.report import gauges
        from ....agents.mind.state import Mind

        mind = Mind()
        self._ui.panes.trace.gauges = lambda: gauges(mind, SPARKLINE_LENGTH)
        return mind
