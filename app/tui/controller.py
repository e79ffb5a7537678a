"""Between the screen and the agent: the user's actions run one at a time, and a run's events flow to the panes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine
from contextlib import aclosing
from functools import partial
from typing import Any

from textual.app import App
from textual.events import Event
from textual.worker import Worker

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.errors import AriesError, UsageError
from ...agents.gate.rules import Scope
from ...agents.observers.logfile import report_bug
from ...agents.providers.embedded.files import DownloadWantedError
from ...agents.views.describe import status_word
from ...tools.common.text import one_line
from ...widgets.panes import Panes
from ...widgets.styles import BAD, WARN
from . import session_view
from .alerts import LONG_RUN_SECONDS, alert
from .completion import Completer
from .context import Action, TuiContext
from .launch import LaunchOptions
from .letter_guard import LetterGuard
from .presenters import PRESENTERS
from .presenters.dreams import IdleDreamer
from .presenters.history import HistoryPresenter
from .presenters.status import StatusPresenter
from .presenters.theme import ThemeManager
from .router import Router

# With this much typed, a message is likely to follow.
_WARMING_CHARACTERS = 8


class Controller:
    def __init__(
        self, app: App[Any], launch: LaunchOptions, panes: Panes, deliver: Callable[[Event], Awaitable[None]]
    ) -> None:
        self.ui = TuiContext(app, launch.config, self, panes)
        self.ui.presenters = [presenter(self.ui) for presenter in PRESENTERS]
        self.completer = Completer(self.ui)
        self.router = Router(self.ui, self.completer)
        self.letter_guard = LetterGuard(self.ui, deliver)
        self._launch = launch
        self._following: Worker[None] | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._working or bool(self.ui.started_agent and self.ui.agent.question)

    async def take_screen(self) -> None:
        ui = self.ui
        await ui.app.screen_stack[0].mount(self.completer.menu)
        ui.status.show_mode(ui.config.mode)
        ui.get(StatusPresenter).reset()
        await self.attempt(partial(ui.get(ThemeManager).apply, ui.config.settings.theme or self._launch.theme))
        if self._launch.prompt:
            ui.do(partial(self.send, self._launch.prompt))

    async def start(self) -> None:
        self.ui.started_agent = await Agent.start(self.ui.config)
        if self._launch.resume:
            await session_view.resume(self.ui, self._launch.resume)

    async def serve(self) -> None:
        """Carry out actions, one at a time."""
        for presenter in self.ui.presenters:
            self.ui.app.run_worker(self.attempt(presenter.keep_current))
        await self.attempt(self._greet)
        while True:
            await self.attempt(await self.ui.actions.get())
            self.ui.actions.task_done()

    async def close(self) -> None:
        for presenter in self.ui.presenters:
            await presenter.close()
        if self.ui.started_agent:
            await self.ui.agent.aclose()

    def note_input(self) -> None:
        self.ui.get(IdleDreamer).note_input()

    def note_typing(self, text: str) -> None:
        self.ui.panes.approvals.note_draft(bool(text.strip()))
        if (
            self.ui.started_agent
            and len(text) >= _WARMING_CHARACTERS
            and not (self.busy or self.ui.viewing or text[0] in "/!")
        ):
            self.ui.started_agent.warm_up()

    async def send(self, text: str) -> None:
        try:
            if self.ui.viewing:
                await session_view.resume(self.ui, self.ui.viewing)
            if (question := self.ui.agent.question) and question.options is not None:
                await self.answer(question, True, text, None)
                return
            if self.busy:
                self.ui.agent.steer(text)
                await self.ui.say(f"Queued for the next step: {one_line(text)}")
                return
            await self.ui.agent.choose_model()
        except AriesError:
            self.ui.composer.give_back(text)
            raise
        self._start(text)

    async def answer(
        self,
        request: ev.ApprovalRequested,
        allow: bool,
        words: str,
        always: Scope | None,
        leave_out: Collection[str] = (),
    ) -> None:
        await self._settled()
        try:
            await self.ui.agent.answer(request, allow=allow, words=words, always=always, leave_out=leave_out)
        finally:
            self.ui.panes.approvals.ask(self.ui.agent.question)
        self._start(None)

    async def amend(self, change: Action) -> None:
        """Change the ledger. If that settles the question that the run waits for, it goes on."""
        if self.ui.viewing:
            raise UsageError("This is a replay. Resume the session to change its requirements.")
        if waiting := self.ui.agent.question:
            await self._settled()
        await change()
        if waiting and not self.ui.agent.question:
            self._start(None)

    def interrupt(self) -> None:
        """Stop the run at once, and also one that an earlier action is about to start."""
        self.ui.make_way()
        self._stop()
        self.ui.do(self._wind_up)

    def background_task(
        self, activity: str, work: Callable[[], Coroutine[Any, Any, None]], if_stopped: str = "Stopped."
    ) -> None:
        """Work that is no run. Esc stops it, and a message typed meanwhile is sent after it."""
        task = self._task = asyncio.create_task(work())
        command = self.ui.command

        async def see_through() -> None:
            self.ui.status.show_activity(activity, timed=True)
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()
                self._task = None
            self.ui.show_rest()
            went_well = not task.cancelled() and not task.exception()
            typed = "\n".join(self.ui.agent.inbox.take_back_steering())
            if typed and went_well:
                self.ui.do(partial(self.send, typed))
            elif typed:
                self.ui.composer.give_back(typed)
            if task.cancelled():
                await self.ui.say(if_stopped)
            else:
                self.ui.refuse(command if isinstance(task.exception(), AriesError) and not typed else "")
                task.result()

        self._occupy(see_through)

    async def attempt(self, action: Action) -> None:
        try:
            await action()
        except DownloadWantedError as error:
            await self.attempt(partial(await asyncio.to_thread(_load_download_offer), self.ui, error.in_app))
        except AriesError as error:
            await self.ui.say(f"✗ {error.in_app}", BAD)
        except Exception as error:
            if self.ui.app.is_running:
                await self.ui.say(f"✗ {await asyncio.to_thread(report_bug, error, self.ui.config)}", BAD)

    @property
    def _working(self) -> bool:
        return self._following is not None and not self._following.is_finished

    async def _greet(self) -> None:
        ui = self.ui
        for problem in ui.config.problems:
            await ui.say(problem.in_app, WARN)
        await ui.get(HistoryPresenter).list_sessions()
        await ui.get(HistoryPresenter).load_prompts()
        await ui.load_user_commands()
        await session_view.announce_sandbox(ui)
        if not ui.agent.selector.first:
            try:
                await session_view.announce_model(ui)
            except UsageError as error:
                ui.status.show_model(ui.agent.model_name or "no model", local=None)
                if isinstance(error, DownloadWantedError):
                    raise
                await ui.say(error.in_app, WARN)

    def _start(self, prompt: str | None) -> None:
        self._occupy(lambda: self._follow(prompt))

    def _occupy(self, action: Action) -> None:
        """Make `action` the work in hand, which Esc can stop while other actions go on."""
        self.ui.make_way()
        self._following = self.ui.app.run_worker(self.attempt(action))

    async def _settled(self) -> None:
        if self._following:
            await self._following.wait()

    def _stop(self) -> None:
        if self._task:
            self._task.cancel()
        elif self.busy:
            self.ui.agent.interrupt()

    async def _wind_up(self) -> None:
        await asyncio.sleep(0)  # A run that has only just been started would forget the interruption as it begins.
        if self.busy:
            self._stop()
            await self._settled()
        if self.ui.agent.question:  # A run that waits for an answer has to be driven once more to end.
            self._start(None)
            await self._settled()

    async def _follow(self, prompt: str | None) -> None:
        self.ui.status.show_activity("working", timed=True)
        began = time.monotonic()
        end = None
        try:
            async with aclosing(self.ui.agent.run(prompt)) as events:
                async for event in events:
                    await session_view.show_live(self.ui, event)
                    end = event if isinstance(event, ev.RunFinished) else None
        finally:
            if self.ui.app.is_running:
                self.ui.show_rest()
        if self.ui.agent.question:
            self._alert(
                "An approval is waiting." if self.ui.agent.question.options is None else "A question is waiting."
            )
        elif end and end.status != "interrupted" and time.monotonic() - began >= LONG_RUN_SECONDS:
            self._alert(f"The run has ended {status_word(end.status, unproven=end.unproven)}.")
        await self.ui.get(HistoryPresenter).list_sessions()
        if end and (untaken := "\n".join(self.ui.agent.inbox.take_back_steering())):
            if end.status in ev.SUCCESSES:
                self._start(untaken)
            else:
                self.ui.composer.give_back(untaken)

    def _alert(self, words: str) -> None:
        self.ui.app.run_worker(alert(self.ui.app, self.ui.config.settings.notify, words))


def _load_download_offer() -> Callable[[TuiContext, str], Awaitable[None]]:
    from .downloads import offer_default

    return offer_default
