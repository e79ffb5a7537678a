"""Reminders and the news of goals, as they come due."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.errors import StoreError
from ....widgets.styles import WARN
from ..context import Presenter, TuiContext
from .goals import GoalPresenter

if TYPE_CHECKING:
    from ....agents.agent.agent import Agent
    from ....agents.notices.courier import Courier
    from ....agents.notices.outbox import Delivery

LOOK_SECONDS = 2


class NoticePresenter(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._courier: Courier | None = None
        self._agent: Agent | None = None
        self._may_need_worker, self._has_offered = True, False

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            # A run reports the one, and the store is being replaced in the other.
            with suppress(StoreError, RuntimeError):
                await (await self._current_courier()).look()
                if self._may_need_worker and not self._has_offered:
                    await self._offer_worker()

    async def show(self, event: ev.Event, *, live: bool) -> None:
        self._may_need_worker |= live and isinstance(event, ev.RunFinished)

    async def close(self) -> None:
        if self._courier:
            await self._courier.aclose()

    async def _current_courier(self) -> "Courier":
        """New settings bring a new agent, with its own store."""

        def load() -> "type[Courier]":
            from ....agents.notices.courier import Courier

            return Courier

        if not self._courier or self._agent is not self._ui.agent:
            await self.close()
            kind, self._agent = await asyncio.to_thread(load), self._ui.agent
            self._courier = kind(self._agent.config, self._agent.store, self._warn, self._present)
        return self._courier

    async def _offer_worker(self) -> None:
        from ....agents.goals.probe import awaits_worker

        self._may_need_worker = False
        if await self._ui.agent.store.read(awaits_worker):
            why = "Schedules need one, and so do reminders once the app is closed."
            self._has_offered = await self._ui.get(GoalPresenter).note_missing_worker(why)

    async def _present(self, notice: "Delivery") -> None:
        ui = self._ui
        # A reminder's body repeats its title, for the services that show none.
        body = notice.body.removeprefix(notice.title.partition(": ")[2] + "\n")
        goals = ui.get(GoalPresenter)
        # The Approvals pane then says it all, and a toast would cover the preview.
        if not await goals.shows_question_of(notice.notice):
            if not await goals.show_end_of(notice.notice):
                await ui.say(f"{notice.title}\n{body}", WARN, asked=False)
            ui.app.notify(notice.title, markup=False)
        if ui.config.settings.notify != "off":
            ui.app.bell()

    def _warn(self, words: str) -> None:
        self._ui.do(partial(self._ui.say, words, WARN, asked=False))
