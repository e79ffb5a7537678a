"""Between the screen and the agent: the user's actions run one at a time, and events flow to the panes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.worker import Worker

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.config import Config, load_config
from ...agents.config.keys import DEFAULT_KEYS
from ...agents.errors import AriesError, UsageError
from ...agents.gate.rules import Scope
from ...agents.observers.logfile import report_bug
from ...agents.providers.embedded.files import DownloadWantedError
from ...agents.views.describe import status_word
from ...themes import PANES_STYLESHEET
from ...tools.common.text import one_line
from ...widgets.dialogs import Confirmation, Picker, Question
from ...widgets.panes import Panes
from ...widgets.styles import BAD, WARN
from .alerts import LONG_RUN_SECONDS, alert
from .archive import Archive
from .completing import Completer
from .custom import Custom, custom_commands
from .dreaming import Sleep
from .goals import GoalWatch
from .letters import Letters
from .looks import Wardrobe
from .memory import MemoryDesk
from .proof import ProofDesk
from .router import Router
from .stage import Stage

if TYPE_CHECKING:
    from .app import AriesApp

Action = Callable[[], Awaitable[None]]

_IN_REPLAY = "replay: a message resumes it, Esc leaves"
# With this much typed, a message is likely to follow.
_WARMING_CHARACTERS = 8


class Controller:
    def __init__(self, app: "AriesApp", config: Config) -> None:
        self.app, self.config, self.panes = app, config, Panes()
        self.say = self.panes.conversation.say
        self._agent: Agent | None = None
        self._actions: asyncio.Queue[Action] = asyncio.Queue()
        self._following: Worker[None] | None = None
        self._errand: asyncio.Task[None] | None = None
        # A past session that is on screen but has not been resumed.
        self.viewing: str | None = None
        self.commands: dict[str, Custom] = {}
        self.stage, self.router, self.completer = Stage(self), Router(self), Completer(self)
        self.proof, self.memory, self.archive = ProofDesk(self), MemoryDesk(self), Archive(self)
        self.sleep, self.wardrobe, self.goals = Sleep(self), Wardrobe(self), GoalWatch(self)
        self.letters = Letters(app)

    @property
    def agent(self) -> Agent:
        assert self._agent, "Actions run only once the agent has started."
        return self._agent

    @property
    def has_started(self) -> bool:
        return self._agent is not None

    @property
    def busy(self) -> bool:
        return self._working or bool(self._agent and self._agent.question)

    def do(self, action: Action) -> None:
        self._actions.put_nowait(action)

    @property
    def shown_session(self) -> str:
        return self.viewing or self.agent.session.id

    async def furnish(self) -> None:
        """Put the panes into the screen that the first frame drew."""
        app = self.app
        app.keys = DEFAULT_KEYS | self.config.settings.keys
        app.set_keymap(self.config.settings.keys)
        app.stylesheet.read(PANES_STYLESHEET)
        app.stylesheet.reparse()
        await app.deck.fill(list(self.panes))
        await app.screen_stack[0].mount(self.completer.menu)
        app.status.show_mode(self.config.mode)
        self.stage.meter.reset()
        await self.attempt(partial(self.wardrobe.wear, self.config.settings.theme or app.launch.theme))
        if app.launch.prompt:
            self.do(partial(self.send, app.launch.prompt))

    async def start(self) -> None:
        self._agent = await Agent.start(self.config)
        if self.app.launch.resume:
            await self.resume(self.app.launch.resume)

    async def serve(self) -> None:
        """Carry out actions, one at a time."""
        for work in (self.proof.keep_current, self.memory.keep_current, self.sleep.keep_watch, self.goals.keep_current):
            self.app.run_worker(self.attempt(work))
        await self.attempt(self._greet)
        while True:
            await self.attempt(await self._actions.get())
            self._actions.task_done()

    async def load_commands(self) -> None:
        self.commands = await asyncio.to_thread(custom_commands, self.config)

    async def caught_up(self) -> None:
        """Wait until every action asked for so far has been carried out."""
        await self._actions.join()

    async def close(self) -> None:
        self.proof.close()
        self.memory.close()
        await self.sleep.close()
        if self._agent:
            await self._agent.aclose()

    def note_typing(self, text: str) -> None:
        if self._agent and len(text) >= _WARMING_CHARACTERS and not (self.busy or self.viewing or text[0] in "/!"):
            self._agent.warm_up()

    async def send(self, text: str) -> None:
        try:
            if self.viewing:
                await self.resume(self.viewing)
            if self.busy:
                self.agent.steer(text)
                await self.say(f"Queued for the next step: {one_line(text)}")
                return
            await self.agent.choose_model()
        except AriesError:
            self.app.composer.give_back(text)
            raise
        self._start(text)

    async def answer(
        self, question: ev.ApprovalRequested, allow: bool, words: str, always: Scope | None = None
    ) -> None:
        await self._settled()
        try:
            await self.agent.answer(question, allow=allow, words=words, always=always)
        finally:
            self.panes.approvals.ask(self.agent.question)
        self._start(None)

    async def amend(self, change: Action) -> None:
        """Change the ledger. If that settles the question that the run waits for, it goes on."""
        if self.viewing:
            raise UsageError("This is a replay. Resume the session to change its requirements.")
        if waiting := self.agent.question:
            await self._settled()
        await change()
        if waiting and not self.agent.question:
            self._start(None)

    def interrupt(self) -> None:
        """Stop the run at once, and also one that an earlier action is about to start."""
        self.sleep.wake()
        self._stop()
        self.do(self._wind_up)

    async def view(self, session: str) -> None:
        self.require_idle()
        await self.stage.replay(session)

    async def leave_replay(self) -> None:
        if self.viewing:
            await self.stage.replay(self.agent.session.id)

    async def resume(self, session: str) -> None:
        self.require_idle()
        await self.agent.sessions.resume(session)
        await self.enter_session()

    async def fork(self, session: str) -> None:
        await self.archive.fork(session)
        await asyncio.to_thread(self.agent.gate.rules.inherit, session)

    async def clear(self) -> None:
        self.require_idle()
        await self.agent.sessions.new()
        await self.enter_session()

    async def reloaded(self, **flags: Any) -> Config:
        """The settings as their files are now."""
        old = self.config
        load = partial(load_config, old.project, yolo=old.yolo, environment=old.environment, **{**old.flags, **flags})
        return await asyncio.to_thread(load)

    async def reconfigure(self, config: Config) -> None:
        """Go on in the same session, under other settings."""
        self.require_own_idle()
        old = self.agent
        self._agent = await Agent.start(config)
        self.config = config
        await self.agent.take_over(old)
        self.app.status.show_mode(self.agent.gate.mode)
        await self._announce_sandbox()
        await self.enter_session()

    async def enter_session(self) -> None:
        await self.stage.replay(self.agent.session.id)
        await self.archive.list_sessions()
        if self.agent.model_name:
            await self.attempt(self.announce_model)

    async def pick(
        self, title: str, choices: Sequence[tuple[str, str]], footnote: str, then: Callable[[str], Awaitable[None]]
    ) -> None:
        picker = Picker(title, choices, footnote)
        await self.app.push_screen(picker, lambda choice: self.do(partial(then, choice)) if choice else None)

    async def confirm(self, title: str, text: str, by_key: Mapping[str, tuple[str, Action]]) -> None:
        """Show `text`, and then do what the key that is pressed stands for."""
        dialog = Confirmation(title, text, {key: label for key, (label, _) in by_key.items()})
        await self.app.push_screen(dialog, lambda key: self.do(by_key[key][1]) if key else None)

    async def ask(self, title: str, hint: str, then: Callable[[str], Awaitable[None]], text: str = "") -> None:
        question = Question(title, hint, text)
        await self.app.push_screen(question, lambda answer: self.do(partial(then, answer)) if answer else None)

    async def use_model(self, name: str) -> None:
        self.sleep.wake()
        self.app.status.show_activity("loading the model")
        try:
            model = await self.agent.switch_model(name)
        finally:
            self.show_rest()
        await asyncio.to_thread(self.config.home.remember_model, model.name)
        await self.say(f"Now using {model.name}.")
        await self.announce_model()

    async def announce_model(self) -> None:
        model = await self.agent.choose_model()
        self.app.status.show_model(model.name, local=model.local)
        if disclosure := self.agent.selector.disclosure(self.agent.session.state):
            await self.say(f"{disclosure} /clear first to send none of it.", WARN)

    def errand(
        self, activity: str, work: Callable[[], Coroutine[Any, Any, None]], if_stopped: str = "Stopped."
    ) -> None:
        """Work that is no run. Esc stops it, and a message typed meanwhile is sent after it."""
        task = self._errand = asyncio.create_task(work())

        async def see_through() -> None:
            self.app.status.show_activity(activity, timed=True)
            try:
                await asyncio.wait([task])
            finally:
                task.cancel()
                self._errand = None
            self.show_rest()
            went_well = not task.cancelled() and not task.exception()
            if typed := "\n".join(self.agent.inbox.take_back_steering()):
                self.do(partial(self.send, typed)) if went_well else self.app.composer.give_back(typed)
            await self.say(if_stopped) if task.cancelled() else task.result()

        self._occupy(see_through)

    def show_question(self) -> None:
        """The session's own goes before a goal's."""
        question = (None if self.viewing else self.agent.question) or self.goals.question
        if question is not self.panes.approvals.question:
            self.panes.approvals.ask(question)

    def show_rest(self) -> None:
        self.show_question()
        self.app.status.show_activity(_IN_REPLAY if self.viewing else "waiting for you" if self.agent.question else "")

    def require_idle(self) -> None:
        """A dream gives way."""
        if self.busy:
            raise UsageError("A run is under way. Esc stops it.")
        self.sleep.wake()

    def require_own_idle(self) -> None:
        self.require_idle()
        if self.viewing:
            raise UsageError("This is a replay. Resume it, or leave it with Esc, first.")

    @property
    def _working(self) -> bool:
        return self._following is not None and not self._following.is_finished

    async def _greet(self) -> None:
        for problem in self.config.problems:
            await self.say(problem.in_app, WARN)
        await self.archive.list_sessions()
        await self.archive.load_prompts()
        await self.load_commands()
        await self._announce_sandbox()
        if not self.agent.selector.first:
            try:
                await self.announce_model()
            except UsageError as error:
                self.app.status.show_model(self.agent.model_name or "no model", local=None)
                if isinstance(error, DownloadWantedError):
                    raise
                await self.say(error.in_app, WARN)

    async def _announce_sandbox(self) -> None:
        self.app.status.show_sandbox(active=(await self.agent.toolbox.sandbox.status()).active)

    async def attempt(self, action: Action) -> None:
        try:
            await action()
        except DownloadWantedError as error:
            await self.attempt(partial(await asyncio.to_thread(_load_download_offer), self, error.in_app))
        except AriesError as error:
            await self.say(f"✗ {error.in_app}", BAD)
        except Exception as error:
            if self.app.is_running:
                await self.say(f"✗ {await asyncio.to_thread(report_bug, error, self.config)}", BAD)

    def _start(self, prompt: str | None) -> None:
        self._occupy(lambda: self._follow(prompt))

    def _occupy(self, action: Action) -> None:
        """Make `action` the work in hand, which Esc can stop while other actions go on."""
        self.sleep.wake()
        self._following = self.app.run_worker(self.attempt(action))

    async def _settled(self) -> None:
        if self._following:
            await self._following.wait()

    def _stop(self) -> None:
        if self._errand:
            self._errand.cancel()
        elif self.busy:
            self.agent.interrupt()

    async def _wind_up(self) -> None:
        await asyncio.sleep(0)  # A run that has only just been started would forget the interruption as it begins.
        if self.busy:
            self._stop()
            await self._settled()
        if self.agent.question:  # A run that waits for an answer has to be driven once more to end.
            self._start(None)
            await self._settled()

    async def _follow(self, prompt: str | None) -> None:
        self.app.status.show_activity("working", timed=True)
        end, began = None, time.monotonic()
        try:
            async with aclosing(self.agent.run(prompt)) as events:
                async for event in events:
                    await self.stage.show_live(event)
                    end = event if isinstance(event, ev.RunFinished) else None
        finally:
            if self.app.is_running:
                self.show_rest()
        if self.agent.question:
            self._alert("An approval is waiting.")
        elif end and end.status != "interrupted" and time.monotonic() - began >= LONG_RUN_SECONDS:
            self._alert(f"The run has ended {status_word(end.status, unproven=end.unproven)}.")
        await self.archive.list_sessions()
        if end and (unheard := "\n".join(self.agent.inbox.take_back_steering())):
            if end.status in ev.SUCCESSES:
                self._start(unheard)
            else:
                self.app.composer.give_back(unheard)

    def _alert(self, words: str) -> None:
        self.app.run_worker(alert(self.app, self.config.settings.notify, words))


def _load_download_offer() -> Callable[[Controller, str], Awaitable[None]]:
    from .downloads import offer_default

    return offer_default
