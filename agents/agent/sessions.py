"""The session that an agent works in, and what waits to be said in it."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import events as ev
from ..config import Config
from ..context.epochs import epoch_after
from ..context.privacy import cleared
from ..errors import UsageError
from ..loop.calls import outcomes_unknown
from ..loop.driver import Driver
from ..loop.runtime import Runtime
from ..providers.catalog import full_name
from ..session.session import Session
from ..store.summary import LAST_SESSION
from ..workspace.branch import found_again, is_for_a_session

if TYPE_CHECKING:
    from ..store.sessions import Store

MAX_PROMPT_CHARACTERS = 2_000_000
MAX_ASIDES = 3


class Inbox:
    """What the model has yet to be given: steering at its next step, and the rest when the next run starts."""

    def __init__(self) -> None:
        self.steering: deque[ev.UserMessage] = deque()
        # The messages that a project's command files have worded.
        self.from_files: set[str] = set()
        self.asides: deque[ev.RuntimeMessage] = deque(maxlen=MAX_ASIDES)
        self._preamble: list[ev.Event] = []

    def set_aside(self, text: str, about: str, source: str = "") -> None:
        """Show the model something that the user has seen, along with their next message."""
        summary = f"Showed the model {about}"
        self.asides.append(ev.RuntimeMessage(text=text, purpose="shell", summary=summary, leads=True, source=source))

    def open_with(self, *events: ev.Event) -> None:
        """Log these at the start of the next run."""
        self._preamble += events

    def is_from_file(self, text: str) -> bool:
        return any(each in text for each in self.from_files)

    def take_back_steering(self) -> list[str]:
        """What was said too late for the run to see."""
        return [self.steering.popleft().text for _ in range(len(self.steering))]

    def take_opening(self) -> Sequence[ev.Event]:
        events = [*self._preamble, *self.asides]
        self._preamble.clear()
        self.asides.clear()
        return events


class AgentSessions:
    """Holds the current session. To change it while a run is under way raises UsageError."""

    def __init__(
        self, store: "Store", runtime: Runtime, driver: Driver, inbox: Inbox, publish: Callable[[ev.Event], None]
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._config = runtime.config
        self._driver = driver
        self._inbox = inbox
        self._publish = publish
        self.current = runtime.log = self._blank()

    async def resume(self, session_id: str = LAST_SESSION, *, to_named_model: bool = False) -> None:
        """Take over a stored session of this project, by a prefix of its id.

        `to_named_model` says that the user gave the session and the `model` flag together, and so agrees to both.
        """
        self._driver.check_idle()
        summary = await self._store.of_project(self._config.repository, session_id)
        if summary.id == self.current.id:
            return
        if worktree := await worktree_of(self._store, self._config, summary.id):
            raise UsageError(f"Session {summary.id} works in {worktree}. Resume it from that folder.")
        session = self._blank()
        try:
            await session.take_over(summary.id)
            await session.record(*outcomes_unknown(session.state))
        except BaseException:
            await session.close()
            raise
        await self._switch_to(session)
        if await self._store.worktree_of(session.id) and not is_for_a_session(
            self._config.project, self._config.repository
        ):
            gone = f"This session's worktree is gone, so it goes on in {self._config.folder}."
            self._runtime.toolbox.host.warnings.append(gone)
        if to_named_model and (name := self._config.flags.get("model")):
            self._runtime.selector.agreed = full_name(name, self._config)

    async def new(self, session_id: str = "") -> None:
        """`session_id` is for one that others already know by its id, although nothing of it is stored."""
        self._driver.check_idle()
        await self._switch_to(self._blank(session_id))

    async def reload(self) -> None:
        """After words have been erased from the store. A run that is under way keeps what it has."""
        if not self._driver.busy:
            await self.current.reload()

    async def mention(self, text: str) -> None:
        """Tell the model, at its next request, of something that the user did between runs."""
        if self.current.state.history.messages and not self.current.state.in_run:
            await self.current.record(ev.RuntimeMessage(text=text, purpose="undo"))

    async def events_to_rewind(self) -> list[ev.Event]:
        """The whole log, if it may be rewound now."""
        self._driver.check_idle()
        return await self._store.events(self.current.id)

    async def log_rewind(self, to: int) -> None:
        """Go back to just before event `to`. `Forgetter.rewind` calls it, and also takes back what was learnt."""
        session = self.current
        await session.reload()
        state = session.state
        earlier = [event for event in await self._store.events(session.id) if event.seq < to]
        events = [*await self._runtime.runner_for(session).abandoned("the user went back"), ev.Rewound(to=to)]
        if state.epoch:
            epoch = epoch_after(earlier, state.epoch, state.exposure.carried() | {"time": events[-1].time})
            was_local = any(isinstance(event, ev.EpochStarted) and event.local for event in earlier)
            events.append(await cleared(epoch, self._runtime.hooks, was_local=was_local))
        await session.record(*events)

    async def _switch_to(self, session: Session) -> None:
        previous = self.current
        self.current = self._runtime.log = session
        self._runtime.selector.agreed = ""
        self._runtime.gate.rules.leave_session()
        self._inbox.steering.clear()
        self._inbox.asides.clear()
        self._driver.forget_interrupt()
        await previous.close()

    def _blank(self, session_id: str = "") -> Session:
        redactor = self._runtime.toolbox.host.redactor
        return Session(self._store, self._config.repository, redactor, self._publish, session_id)


async def worktree_of(store: "Store", config: Config, session_id: str) -> Path | None:
    """Where a session must go on instead of here: in the worktree that was made for it, while that is there."""
    summary = await store.of_project(config.repository, session_id)
    name = await store.worktree_of(summary.id)
    folder = await asyncio.to_thread(found_again, name, config.repository) if name else None
    return None if folder and folder.is_relative_to(config.project) else folder


def checked_prompt(text: str) -> str:
    if not text.strip():
        raise UsageError("The prompt is empty.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UsageError(f"The prompt is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    return text
