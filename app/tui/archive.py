"""The History pane's work: listing, searching and managing past sessions."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ...agents.errors import UsageError
from ...agents.memory import views
from ...agents.store import archive
from ...agents.store.database import Database
from ...agents.store.summary import SessionSummary

if TYPE_CHECKING:
    from ...agents.forgetter import Forgetter
    from .controller import Controller

SESSIONS_LISTED = 100
PROMPTS_KEPT = 1000
MEMORIES_LISTED = 10


class Archive:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        self.query = ""

    async def list_sessions(self) -> None:
        controller, project = self._controller, self._controller.config.project
        if self.query:
            sessions = await asyncio.to_thread(archive.search, self._database, project, self.query, SESSIONS_LISTED)
        else:
            sessions = await controller.agent.store.recent(project, SESSIONS_LISTED)
        controller.panes.history.list_sessions(sessions, controller.agent.session.id, self.query)

    async def load_prompts(self) -> None:
        composer = self._controller.app.composer
        composer.remember(
            await asyncio.to_thread(archive.prompts, self._database, self._controller.config.project, PROMPTS_KEPT)
        )

    async def search(self, query: str) -> None:
        self.query = query.strip()
        await self.list_sessions()

    async def fork(self, session: str) -> None:
        self._controller.require_idle()
        self.query = ""
        await self._controller.resume(await asyncio.to_thread(archive.fork, self._database, session))
        await self._controller.say(
            "This is a fork. The session that it came from stays as it was; files are not copied."
        )

    async def rename(self, session: str, title: str) -> None:
        await asyncio.to_thread(archive.rename, self._database, session, title)
        await self.list_sessions()

    async def act(self, act: str, session: SessionSummary | None) -> None:
        controller = self._controller
        if act == "all":
            await self.search("")
        elif act == "search":
            await controller.ask("Search past runs", "Words that you or the model said", self.search, self.query)
        elif not session:
            return
        elif act == "rename":
            await controller.ask("Rename", "A new title", partial(self.rename, session.id), session.title)
        elif act == "delete":
            await self._offer_deletion(session)
        else:
            await {"preview": controller.view, "resume": controller.resume, "fork": self.fork}[act](session.id)

    async def forgetter(self) -> "Forgetter":
        def load() -> "Forgetter":
            from ...agents.forgetter import Forgetter

            return Forgetter(self._controller.config, self._database)

        return await asyncio.to_thread(load)

    async def _offer_deletion(self, session: SessionSummary) -> None:
        taught = views.unlearning(await (await self.forgetter()).taught_by([session.id]))
        more = [f"… and {len(taught) - MEMORIES_LISTED:,} more"] if taught[MEMORIES_LISTED:] else []
        warning = "This cannot be undone. Its episodes and saved outputs go too. Its forks and checkpoints stay."
        text = "\n".join([session.title, "", warning, *taught[:MEMORIES_LISTED], *more])
        delete = partial(self._delete, session.id)
        await self._controller.confirm("Delete this session?", text, {"y": ("deletes", delete)})

    async def _delete(self, session: str) -> None:
        controller = self._controller
        controller.sleep.wake()
        if session == controller.agent.session.id:
            await controller.clear()
        elif session == controller.viewing:
            await controller.leave_replay()
        deletion = await (await self.forgetter()).delete([session])
        await controller.agent.sessions.reload()  # It may have recalled something from there.
        controller.memory.notice()
        await self.list_sessions()
        controller.app.composer.forget_past()
        await self.load_prompts()
        if not deletion.sessions:
            raise UsageError("That session is open in another Aries, belongs to a goal under way, or is gone already.")

    @property
    def _database(self) -> Database:
        return self._controller.agent.store.database
