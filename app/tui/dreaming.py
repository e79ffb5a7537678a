"""Dreams in the app: asked for, or when it is idle. They give way to the user at once."""

import asyncio
import time
from datetime import date, datetime
from typing import TYPE_CHECKING

from ...agents.errors import AriesError
from ...agents.views import describe
from ...widgets.styles import WARN

if TYPE_CHECKING:
    from .controller import Controller

LOOK_SECONDS = 30
NIGHT_HOUR = 3


class Sleep:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        self._dream: asyncio.Task[None] | None = None
        self._asked = False
        self._touched = time.monotonic()
        # Whether it has dreamt since the user last did anything, and the last night in which it did.
        self._rested, self._night = False, date.min

    def stir(self) -> None:
        """The user has pressed a key. That ends a dream which they did not ask for."""
        self._touched, self._rested = time.monotonic(), False
        if not self._asked:
            self.wake()

    def wake(self) -> None:
        if self._dream:
            self._dream.cancel()

    async def close(self) -> None:
        if self._dream:
            self.wake()
            await asyncio.wait([self._dream])

    def begin(self, *, asked: bool) -> None:
        if not self._dream or self._dream.done():
            self._dream = asyncio.create_task(self._dream_once())
        self._asked, self._rested = asked, True

    async def keep_watch(self) -> None:
        while True:
            idle = self._controller.config.settings.memory.idle_minutes * 60
            await asyncio.sleep(min(idle, LOOK_SECONDS))
            now = datetime.now()
            if self._controller.busy:
                self._touched, self._rested = time.monotonic(), False
            elif time.monotonic() - self._touched >= idle and self._is_allowed():
                # Other sessions may have ended since, and episodes grow old, so a night counts again.
                tonight = now.hour == NIGHT_HOUR and self._night != now.date()
                if tonight or not self._rested:
                    self._night = now.date() if tonight else self._night
                    self.begin(asked=False)

    def _is_allowed(self) -> bool:
        settings, model = self._controller.config.settings.memory, self._controller.agent.selector.first
        is_free = model is not None and model.local
        return settings.enabled and (settings.dream == "always" or (settings.dream == "local" and is_free))

    async def _dream_once(self) -> None:
        controller, status = self._controller, self._controller.app.status
        status.show_activity("dreaming", timed=True)
        try:
            dream = await controller.agent.memory.dream()
        except AriesError as error:
            await controller.say(f"The dream failed. {error}", WARN)
            return
        finally:
            controller.memory.notice()
            if not controller.busy and controller.app.is_running:
                controller.show_rest()
        if self._asked or dream.learnt or dream.proposed or dream.diff:
            cost = [f"It cost {describe.dollars(dream.cost)}."] if dream.cost else []
            advice = ["/dream undo takes it back."] if dream.diff else []
            await controller.say("\n".join([*dream.lines, *cost, *advice]), "", asked=self._asked)
        if dream.trouble and self._asked:
            await controller.say(dream.trouble, WARN)
