"""Between the screen and the agent: the user's actions run one at a time, and events flow to the panes."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from textual.worker import Worker

from ...agents import events as ev
from ...agents.config import Config
from ...agents.errors import AriesError, UsageError
from ...agents.providers.embedded.files import DownloadWantedError
from ...agents.rewinding import surviving
from ...tools.text import one_line
from ...widgets.content import BAD, WARN
from .dreaming import Sleep
from .memory import MemoryDesk
from .proof import ProofDesk

if TYPE_CHECKING:
    from ...agents.agent import Agent
    from ...agents.gate.rules import Scope
    from .app import AriesApp

Action = Callable[[], Awaitable[None]]

SESSIONS_LISTED = 100
EVENTS_REPLAYED = 600
# Replies are what is slow to draw, and the conversation would not keep many more.
REPLIES_REPLAYED = 25
_IN_REPLAY = "replay: a message resumes it, Esc leaves"


class Controller:
    def __init__(self, app: "AriesApp", config: Config) -> None:
        self.app, self.config = app, config
        self.say = app.deck.conversation.say
        self._agent: Agent | None = None
        self._actions: asyncio.Queue[Action] = asyncio.Queue()
        self._following: Worker[None] | None = None
        self._shown_seq = 0
        # A past session that is on screen but has not been resumed.
        self.viewing: str | None = None
        self.proof, self.memory, self.sleep = ProofDesk(self), MemoryDesk(self), Sleep(self)

    @property
    def agent(self) -> "Agent":
        assert self._agent, "Actions run only once the agent has started."
        return self._agent

    @property
    def busy(self) -> bool:
        return self._working or bool(self._agent and self._agent.question)

    def do(self, action: Action) -> None:
        self._actions.put_nowait(action)

    async def serve(self, resume: str | None) -> None:
        """Start the core, which the first frame did not wait for, and then carry out actions."""
        try:
            module = await asyncio.to_thread(import_module, "...agents.agent", __package__)
            self._agent = await module.Agent.start(self.config)
            if resume:
                await self.resume(resume)
        except AriesError as error:
            self.app.exit(error)
            return
        for work in (self.proof.keep_current, self.memory.keep_current, self.sleep.keep_watch):
            self.app.run_worker(work())
        await self._attempt(self._greet)
        while True:
            await self._attempt(await self._actions.get())
            self._actions.task_done()

    async def caught_up(self) -> None:
        """Wait until every action asked for so far has been carried out."""
        await self._actions.join()

    async def close(self) -> None:
        self.proof.close()
        self.memory.close()
        await self.sleep.close()
        if self._agent:
            await self._agent.aclose()

    async def send(self, text: str) -> None:
        try:
            if self.viewing:
                await self.resume(self.viewing)
                if self.agent.disclosure():
                    raise UsageError("Nothing was sent yet. Enter sends it.")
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
        self, question: ev.ApprovalRequested, allow: bool, words: str, always: "Scope | None" = None
    ) -> None:
        await self._settled()
        try:
            await self.agent.answer(question, allow=allow, words=words, always=always)
        finally:
            self.app.deck.approvals.ask(self.agent.question)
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
        if self.busy:
            self.agent.interrupt()
        self.do(self._wind_up)

    async def view(self, session: str) -> None:
        self.require_idle()
        await self._replay(session)

    async def leave_replay(self) -> None:
        if self.viewing:
            await self._replay(self.agent.session.id)

    async def resume(self, session: str) -> None:
        self.require_idle()
        await self.agent.resume(session)
        await self.enter_session()

    async def clear(self) -> None:
        self.require_idle()
        await self.agent.new_session()
        await self.enter_session()

    async def reconfigure(self, config: Config) -> None:
        """Go on in the same session, under other settings."""
        self.require_own_idle()
        old, new = self.agent, await type(self.agent).start(config)
        self._agent, self.config = new, config
        await old.aclose()
        if old.session.state.epoch or old.session.state.run.events:
            await new.resume(old.session.id)
        new.gate.rules.of_session = old.gate.rules.of_session
        if old.gate.mode != old.config.mode:  # The user's own choice outranks a file's.
            new.set_mode(old.gate.mode)
        self.app.status.show_mode(new.gate.mode)
        await self._announce_sandbox()
        await self.enter_session()

    async def enter_session(self) -> None:
        await self._replay(self.agent.session.id)
        await self.list_sessions()
        if self.agent.model_name:
            await self._attempt(self.announce_model)

    async def pick(
        self, title: str, choices: Sequence[tuple[str, str]], footnote: str, then: Callable[[str], Awaitable[None]]
    ) -> None:
        from ...widgets.dialogs import Picker

        picker = Picker(title, choices, footnote)
        await self.app.push_screen(picker, lambda choice: self.do(partial(then, choice)) if choice else None)

    async def confirm(self, title: str, text: str, by_key: Mapping[str, tuple[str, Action]]) -> None:
        """Show `text`, and then do what the key that is pressed stands for."""
        from ...widgets.dialogs import Confirmation

        dialog = Confirmation(title, text, {key: label for key, (label, _) in by_key.items()})
        await self.app.push_screen(dialog, lambda key: self.do(by_key[key][1]) if key else None)

    async def list_sessions(self) -> None:
        sessions = await self.agent.store.recent(self.config.project, SESSIONS_LISTED)
        self.app.deck.history.list_sessions(sessions, self.agent.session.id)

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
        if disclosure := self.agent.disclosure():
            await self.say(f"{disclosure} /clear first to send none of it.", WARN)

    def occupy(self, action: Action) -> None:
        """Make `action` the work in hand, which Esc can stop while other actions go on."""
        self.sleep.wake()
        self._following = self.app.run_worker(self._attempt(action))

    def show_rest(self) -> None:
        self.app.status.show_activity(_IN_REPLAY if self.viewing else "")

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
        for warning in self.config.warnings:
            await self.say(warning.replace("`aries trust`", "/trust (or `aries trust`)"), WARN)
        await self.list_sessions()
        await self._announce_sandbox()
        if not self.agent.lineup.first:
            try:
                await self.announce_model()
            except UsageError as error:
                self.app.status.show_model(self.agent.model_name or "no model", local=None)
                if isinstance(error, DownloadWantedError):
                    raise
                await self.say(_worded(error), WARN)

    async def _announce_sandbox(self) -> None:
        self.app.status.show_sandbox(active=(await self.agent.toolbox.sandbox.status()).active)

    async def _attempt(self, action: Action) -> None:
        try:
            await action()
        except DownloadWantedError as error:
            downloads = await asyncio.to_thread(import_module, ".downloads", __package__)
            await self._attempt(partial(downloads.offer_default, self, _worded(error)))
        except AriesError as error:
            await self.say(_worded(error), BAD)

    def _start(self, prompt: str | None) -> None:
        self.occupy(lambda: self._follow(prompt))

    async def _settled(self) -> None:
        if self._following:
            await self._following.wait()

    async def _wind_up(self) -> None:
        await asyncio.sleep(0)  # A run that has only just been started would forget the interruption as it begins.
        if self.busy:
            self.agent.interrupt()
            await self._settled()
        if self.agent.question:  # A run that waits for an answer has to be driven once more to end.
            self._start(None)
            await self._settled()

    async def _follow(self, prompt: str | None) -> None:
        self.app.status.show_activity("working", timed=True)
        status = None
        try:
            async with aclosing(self.agent.run(prompt)) as events:
                async for event in events:
                    await self.show_live(event)
                    status = event.status if isinstance(event, ev.RunFinished) else None
        finally:
            if self.app.is_running:
                self._show_question()
        await self.list_sessions()
        if status and (unheard := "\n".join(self.agent.take_back_steering())):
            if status in ("verified", "answered"):
                self._start(unheard)
            else:
                self.app.composer.give_back(unheard)

    def _show_question(self) -> None:
        self.app.deck.approvals.ask(self.agent.question)
        self.app.status.show_activity("waiting for you" if self.agent.question else "")

    async def show_live(self, event: ev.Event) -> None:
        # A run begins by repeating what was logged since the last one, which a replay may have shown already.
        if event.session != self.agent.session.id or 0 < event.seq <= self._shown_seq:
            return
        await self._show(event)
        match event:
            case ev.EpochStarted():
                self.app.status.show_model(event.model, local=event.local)
            case ev.RunStarted() | ev.Approval(by="user"):
                await self.list_sessions()

    async def _show(self, event: ev.Event, *, tell: bool = True) -> None:
        self._shown_seq = event.seq or self._shown_seq
        self.app.status.show(event)
        self.proof.notice(event)
        for pane in self.app.deck.panes:
            if tell or pane is not self.app.deck.conversation:
                await pane.show(event)
        self.memory.notice(event)

    async def _replay(self, session: str) -> None:
        log = await self.agent.store.events(session, last=EVENTS_REPLAYED)
        events = surviving(log)
        replies = [n for n, event in enumerate(events) if isinstance(event, ev.ModelReply) and event.text]
        first_told = replies[-REPLIES_REPLAYED - 1] + 1 if len(replies) > REPLIES_REPLAYED else 0
        # Set first, so that the live requirements are not drawn over those of another session.
        self.viewing = None if session == self.agent.session.id else session
        self._shown_seq = 0
        self.app.status.reset()
        with self.app.batch_update():
            for pane in self.app.deck.panes:
                await pane.reset()
            if log and (first_told or log[0].seq > 1):
                await self.say(f"Earlier events are left out here; `aries trace {session}` has them all.")
            for n, event in enumerate(events):
                await self._show(event, tell=n >= first_told)
        self.memory.notice()
        if self.viewing:
            self.app.status.show_activity(_IN_REPLAY)
        else:
            self.app.status.show_session(self.agent.session.cost)
            self._show_question()
            self.proof.notice()


def _worded(error: AriesError) -> str:
    """The core names the flag, but here the way out is the slash command."""
    text = str(error).replace("` in the app.", "`.")
    return text.replace("pass --model", "use /model").replace("`--model ", "`/model ")
