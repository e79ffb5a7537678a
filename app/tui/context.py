"""What commands and presenters work with: the agent, the panes, the dialogs and the queue of actions."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from textual.app import App

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.config import Config, load_config
from ...agents.config.keys import DEFAULT_KEYS
from ...agents.errors import UsageError
from ...agents.gate.rules import Scope
from ...widgets.composer import Composer
from ...widgets.dialogs import Confirmation, Picker, Question
from ...widgets.pane import Pane
from ...widgets.pane_layout import PaneLayout
from ...widgets.panes import Panes
from ...widgets.status import StatusLine
from .user_commands import UserCommand, load_user_commands

Action = Callable[[], Awaitable[None]]
P = TypeVar("P", bound="Presenter")

_IN_REPLAY = "replay: a message resumes it, Esc leaves"


class RunControl(Protocol):
    """What may be asked of the controller."""

    @property
    def busy(self) -> bool: ...
    async def send(self, text: str) -> None: ...
    async def answer(
        self,
        request: ev.ApprovalRequested,
        allow: bool,
        words: str,
        always: Scope | None,
        leave_out: Collection[str] = (),
    ) -> None: ...
    async def amend(self, change: Action) -> None: ...
    async def attempt(self, action: Action) -> None: ...
    def interrupt(self) -> None: ...
    def background_task(
        self, activity: str, work: Callable[[], Coroutine[Any, Any, None]], if_stopped: str = ...
    ) -> None: ...


class Presenter:
    """Keeps one part of the screen current, and carries out what the user asks there. Every method is optional."""

    def __init__(self, ui: "TuiContext") -> None:
        self._ui = ui

    async def keep_current(self) -> None:
        """Runs in the background once the agent has started."""

    def handle(self, request: Pane.Request) -> None:
        """Every presenter sees every pane's requests."""

    def reset(self) -> None:
        """Another session is about to be replayed."""

    async def show(self, event: ev.Event, *, live: bool) -> None:
        """The panes have just been given `event`."""

    async def after_replay(self) -> None:
        """The last stored event has been shown."""

    def make_way(self) -> None:
        """The user needs the model, so work that they did not ask for stops."""

    async def close(self) -> None:
        """The app is ending."""


class TuiContext:
    def __init__(self, app: App[Any], config: Config, runs: RunControl, panes: Panes) -> None:
        self.app = app
        self.config = config
        self.runs = runs
        self.layout = app.query_one(PaneLayout)
        self.composer = app.query_one(Composer)
        self.status = app.query_one(StatusLine)
        self.panes = panes
        self.say = self.panes.conversation.say
        self.keys = DEFAULT_KEYS | config.settings.keys
        self.presenters: list[Presenter] = []
        self.actions: asyncio.Queue[Action] = asyncio.Queue()
        self.user_commands: dict[str, UserCommand] = {}
        self.started_agent: Agent | None = None
        # A past session that is on screen but has not been resumed.
        self.viewing: str | None = None
        self.last_shown_seq = 0
        # The oldest approval that one of this project's goals waits for.
        self.goal_question: ev.ApprovalRequested | None = None
        # An editor has the terminal, and Ctrl+C is meant for that.
        self.lent = False
        # The command that is being carried out, as it was typed.
        self.command = ""

    @property
    def agent(self) -> Agent:
        assert self.started_agent, "Actions run only once the agent has started."
        return self.started_agent

    @property
    def shown_session(self) -> str:
        return self.viewing or self.agent.session.id

    def get(self, kind: type[P]) -> P:
        return next(presenter for presenter in self.presenters if isinstance(presenter, kind))

    def do(self, action: Action) -> None:
        """Queue `action`. Actions run one at a time, and their errors are shown in the conversation."""
        self.actions.put_nowait(action)

    async def load_user_commands(self) -> None:
        self.user_commands = await asyncio.to_thread(load_user_commands, self.config)

    async def reloaded_config(self, **flags: Any) -> Config:
        """The settings as their files are now."""
        old = self.config
        load = partial(load_config, old.folder, yolo=old.yolo, environment=old.environment, **{**old.flags, **flags})
        return await asyncio.to_thread(load)

    async def pick(
        self,
        title: str,
        choices: Sequence[tuple[str, str]],
        footnote: str,
        then: Callable[[str], Awaitable[None]],
        *,
        current: str = "",
        any_name: bool = False,
    ) -> None:
        picker = Picker(title, choices, footnote, current=current, any_name=any_name)
        await self.app.push_screen(picker, lambda choice: self.do(partial(then, choice)) if choice else None)

    async def confirm(self, title: str, text: str, by_key: Mapping[str, tuple[str, Action]]) -> None:
        """Show `text`, and then do what the key that is pressed stands for."""
        dialog = Confirmation(title, text, {key: label for key, (label, _) in by_key.items()})
        await self.app.push_screen(dialog, lambda key: self.do(by_key[key][1]) if key else None)

    async def ask(self, title: str, hint: str, then: Callable[[str], Awaitable[None]], text: str = "") -> None:
        question = Question(title, hint, text)
        await self.app.push_screen(question, lambda answer: self.do(partial(then, answer)) if answer else None)

    def go_back(self) -> None:
        """To the composer, with the conversation in sight."""
        self.composer.screen.set_focus(self.composer)
        self.layout.go_to("Conversation", focus=False)

    def lead_to(self, pane: Pane, *, found: bool) -> None:
        if found:
            self.layout.go_to(pane.TITLE)
        else:
            self.app.notify(f"{pane.TITLE} has nothing for that. It may be too far back; `aries trace` has all.")

    def show_question(self) -> None:
        """The session's own goes before a goal's."""
        question = (None if self.viewing else self.agent.question) or self.goal_question
        if question is not self.panes.approvals.question:
            self.panes.approvals.ask(question)

    def show_rest(self) -> None:
        self.show_question()
        self.status.show_activity(_IN_REPLAY if self.viewing else "waiting for you" if self.agent.question else "")

    def refuse(self, command: str) -> None:
        """Put it back to be mended. The space keeps the list of commands from covering the reason."""
        if command:
            self.composer.give_back(command if " " in command or command[0] == "!" else f"{command} ")

    def make_way(self) -> None:
        for presenter in self.presenters:
            presenter.make_way()

    def require_idle(self) -> None:
        if self.runs.busy:
            raise UsageError("A run is under way. Esc stops it.")
        self.make_way()

    def require_own_idle(self) -> None:
        self.require_idle()
        if self.viewing:
            raise UsageError("This is a replay. Resume it, or leave it with Esc, first.")
