"""The History pane: listing, searching and managing past sessions."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.errors import StoreError, UsageError
from ....agents.memory import views
from ....agents.store import archive
from ....agents.store.database import Database
from ....agents.store.sessions import read_events
from ....agents.store.summary import SessionSummary
from ....agents.views.runs import EVENT_KINDS, RunSummary, runs_in
from ....widgets.history import HistoryPane
from ....widgets.pane import Pane
from .. import session_view
from ..context import Presenter
from .memory import MemoryPresenter

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ....agents.forgetter import Forgetter

SESSIONS_LISTED = 100
RUN_EVENTS_READ = 60
PROMPTS_KEPT = 1000
MEMORIES_LISTED = 10


class HistoryPresenter(Presenter):
    query = ""

    def handle(self, request: Pane.Request) -> None:
        if isinstance(request, HistoryPane.RunsWanted):
            self._ui.app.run_worker(self._ui.runs.attempt(partial(self._read_runs, request.sessions)))
        if not isinstance(request, HistoryPane.Acted):
            return
        self._ui.do(partial(self._act, request.act, request.session))
        is_out_of_sight = request.act == "preview" and not self._ui.panes.conversation.display
        if request.session and (request.act in ("resume", "fork") or is_out_of_sight):
            self._ui.go_back()

    async def show(self, event: ev.Event, *, live: bool) -> None:
        if live and (isinstance(event, ev.RunStarted) or (isinstance(event, ev.Approval) and event.by == "user")):
            await self.list_sessions()

    async def after_replay(self) -> None:
        if not self._ui.viewing:
            await self.list_sessions()

    async def list_sessions(self) -> None:
        ui, project = self._ui, self._ui.config.repository
        if self.query:
            sessions = await asyncio.to_thread(archive.search, self._database, project, self.query, SESSIONS_LISTED)
        else:
            sessions = await ui.agent.store.recent(project, SESSIONS_LISTED)
        ui.panes.history.list_sessions(sessions, ui.agent.session.id, self.query)

    async def load_prompts(self) -> None:
        composer = self._ui.composer
        composer.remember(
            await asyncio.to_thread(archive.prompts, self._database, self._ui.config.repository, PROMPTS_KEPT)
        )

    async def search(self, query: str) -> None:
        self.query = query.strip()
        await self.list_sessions()

    async def fork(self, session: str) -> None:
        self._ui.require_idle()
        self.query = ""
        await session_view.resume(self._ui, await asyncio.to_thread(archive.fork, self._database, session))
        await self._ui.say("This is a fork. The session that it came from stays as it was; files are not copied.")
        await asyncio.to_thread(self._ui.agent.gate.rules.inherit, session)

    async def rename(self, session: str, title: str) -> None:
        await asyncio.to_thread(archive.rename, self._database, session, title)
        await self.list_sessions()

    async def _read_runs(self, sessions: Sequence[SessionSummary]) -> None:
        def read(connection: "Connection") -> dict[str, list[RunSummary]]:
            events = partial(read_events, self._database, connection, last=RUN_EVENTS_READ, kinds=EVENT_KINDS)
            return {each.id: runs_in(events(each.id)) for each in sessions}

        # Opening that session reports the one, and the store is being replaced in the other.
        with suppress(StoreError, RuntimeError):
            self._ui.panes.history.show_runs(await self._ui.agent.store.read(read))

    async def _act(self, act: str, session: SessionSummary | None) -> None:
        ui = self._ui
        if act == "all":
            await self.search("")
        elif act == "search":
            await ui.ask("Search past runs", "Words that you or the model said", self.search, self.query)
        elif not session:
            return
        elif act == "rename":
            await ui.ask("Rename", "A new title", partial(self.rename, session.id), session.title)
        elif act == "delete":
            await self._offer_deletion(session)
        elif act == "fork":
            await self.fork(session.id)
        else:
            ui.require_idle()
            await (session_view.resume if act == "resume" else session_view.replay)(ui, session.id)

    async def forgetter(self) -> "Forgetter":
        def load() -> "Forgetter":
            from ....agents.forgetter import Forgetter

            return Forgetter(self._ui.config, self._database)

        return await asyncio.to_thread(load)

    async def _offer_deletion(self, session: SessionSummary) -> None:
        taught = views.unlearning(await (await self.forgetter()).taught_by([session.id]))
        more = [f"… and {len(taught) - MEMORIES_LISTED:,} more"] if taught[MEMORIES_LISTED:] else []
        warning = "This cannot be undone. Its episodes and saved outputs go too. Its forks and checkpoints stay."
        text = "\n".join([session.title, "", warning, *taught[:MEMORIES_LISTED], *more])
        delete = partial(self._delete, session.id)
        await self._ui.confirm("Delete this session?", text, {"y": ("deletes", delete)})

    async def _delete(self, session: str) -> None:
        ui = self._ui
        ui.make_way()
        if session == ui.agent.session.id:
            await session_view.clear(ui)
        elif session == ui.viewing:
            await session_view.leave_replay(ui)
        deletion = await (await self.forgetter()).delete([session])
        await ui.agent.sessions.reload()  # It may have recalled something from there.
        ui.get(MemoryPresenter).refresh()
        await self.list_sessions()
        ui.composer.forget_past()
        await self.load_prompts()
        if not deletion.sessions:
            raise UsageError("That session is open in another Aries, belongs to a goal under way, or is gone already.")

    @property
    def _database(self) -> Database:
        return self._ui.agent.store.database
