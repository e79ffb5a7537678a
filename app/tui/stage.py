"""Which session is on screen, and the way of its events to the panes."""

from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.session.rewinds import surviving
from ...agents.views import describe
from .mind import MindView
from .spending import Meter

if TYPE_CHECKING:
    from .controller import Controller

EVENTS_REPLAYED = 300
# Replies are what is slow to draw, and the conversation would not keep many more.
REPLIES_REPLAYED = 25


class Stage:
    def __init__(self, controller: "Controller") -> None:
        self._controller, self._app, self._panes = controller, controller.app, controller.panes
        self.meter = Meter(controller.app.status)
        self._mind = MindView(controller)
        self._shown_seq = 0

    async def show_live(self, event: ev.Event) -> None:
        # A run begins by repeating what was logged since the last one, which a replay may have shown already.
        if event.session != self._controller.agent.session.id or 0 < event.seq <= self._shown_seq:
            return
        await self._show(event)
        match event:
            case ev.EpochStarted():
                self._app.status.show_model(event.model, local=event.local)
            case ev.ReviewStarted():
                self._app.status.show_progress(describe.REVIEWING[event.part].lower())
            case ev.Reviewed():
                self._app.status.show_progress("")
            case ev.RunStarted() | ev.Approval(by="user"):
                await self._controller.archive.list_sessions()

    async def replay(self, session: str) -> None:
        controller = self._controller
        log = await controller.agent.store.events(session, last=EVENTS_REPLAYED)
        events = surviving(log)
        replies = [n for n, event in enumerate(events) if isinstance(event, ev.ModelReply) and event.text]
        first_told = replies[-REPLIES_REPLAYED - 1] + 1 if len(replies) > REPLIES_REPLAYED else 0
        # Set first, so that the live requirements are not drawn over those of another session.
        controller.viewing = None if session == controller.agent.session.id else session
        self._shown_seq = 0
        self.meter.reset()
        self._mind.reset()
        self._app.status.show_unproven(False)
        with self._app.batch_update():
            for pane in self._panes:
                pane.forget_fault()
                with pane.guarded():
                    await pane.reset()
            if log and (first_told or log[0].seq > 1):
                await controller.say(f"Earlier events are left out here; `aries trace {session}` has them all.")
            for n, event in enumerate(events):
                await self._show(event, tell=n >= first_told)
        self._panes.conversation.rest()
        controller.memory.notice()
        controller.show_rest()
        if not controller.viewing:
            self.meter.set_cost(controller.agent.session.cost)
            controller.proof.notice()

    async def _show(self, event: ev.Event, *, tell: bool = True) -> None:
        self._shown_seq = event.seq or self._shown_seq
        self.meter.show(event)
        if isinstance(event, ev.RunStarted | ev.RunFinished):
            self._app.status.show_unproven(isinstance(event, ev.RunFinished) and event.unproven)
        self._controller.proof.notice(event)
        for pane in self._panes:
            if tell or pane is not self._panes.conversation:
                with pane.guarded():
                    await pane.show(event)
        with self._panes.trace.guarded():
            await self._mind.show(event)
        self._controller.memory.notice(event)
