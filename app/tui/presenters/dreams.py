"""Dreams in the app: asked for, or when it is idle. They give way to the user at once."""

import asyncio
import time
from datetime import date, datetime

from ....agents.errors import AriesError
from ....agents.views import describe
from ....widgets.styles import WARN
from ..context import Presenter, TuiContext
from .memory import MemoryPresenter

LOOK_SECONDS = 30
NIGHT_HOUR = 3


class IdleDreamer(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._dream: asyncio.Task[None] | None = None
        self._asked = False
        self._touched = time.monotonic()
        # Whether it has dreamt since the user last did anything, and the last night in which it did.
        self._rested, self._night = False, date.min

    def note_input(self) -> None:
        """The user has pressed a key. That ends a dream which they did not ask for."""
        self._touched, self._rested = time.monotonic(), False
        if not self._asked:
            self.make_way()

    def make_way(self) -> None:
        if self._dream:
            self._dream.cancel()

    async def close(self) -> None:
        if self._dream:
            self.make_way()
            await asyncio.wait([self._dream])

    def begin(self, *, asked: bool) -> None:
        if not self._dream or self._dream.done():
            self._dream = asyncio.create_task(self._dream_once())
        self._asked, self._rested = asked, True

    async def keep_current(self) -> None:
        while True:
            idle = self._ui.config.settings.memory.idle_minutes * 60
            await asyncio.sleep(min(idle, LOOK_SECONDS))
            now = datetime.now()
            if self._ui.runs.busy:
                self._touched, self._rested = time.monotonic(), False
            elif time.monotonic() - self._touched >= idle and self._is_allowed():
                # Other sessions may have ended since, and episodes grow old, so a night counts again.
                tonight = now.hour == NIGHT_HOUR and self._night != now.date()
                if tonight or not self._rested:
                    self._night = now.date() if tonight else self._night
                    self.begin(asked=False)

    def _is_allowed(self) -> bool:
        settings, model = self._ui.config.settings.memory, self._ui.agent.selector.first
        is_free = model is not None and model.local
        return settings.enabled and (settings.dream == "always" or (settings.dream == "local" and is_free))

    async def _dream_once(self) -> None:
        ui, status = self._ui, self._ui.status
        status.show_activity("dreaming", timed=True)
        try:
            dream = await ui.agent.memory.dream()
        except AriesError as error:
            await ui.say(f"The dream failed. {error}", WARN)
            return
        finally:
            ui.get(MemoryPresenter).refresh()
            if not ui.runs.busy and ui.app.is_running:
                ui.show_rest()
        if self._asked or dream.learnt or dream.proposed or dream.diff:
            cost = [f"It cost {describe.dollars(dream.cost)}."] if dream.cost else []
            advice = ["/dream undo takes it back."] if dream.diff else []
            await ui.say("\n".join([*dream.lines, *cost, *advice]), "", asked=self._asked)
        if dream.trouble and self._asked:
            await ui.say(dream.trouble, WARN)
