"""Keeping the Plan pane and the map true to the project, and the ways from a requirement to its proof."""

import asyncio
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.errors import UsageError
from ...agents.views.trace import Span, details, request_of
from .watching import watch

if TYPE_CHECKING:
    from .controller import Controller

# A burst of events or saved files is inspected once.
SETTLE_SECONDS = 0.1
# The map rests this many times as long as it worked, so that a busy project costs little.
REST_FACTOR, MAX_REST_SECONDS = 10, 30

_BEARING = (
    ev.RunStarted,
    ev.RunFinished,
    ev.UserMessage,
    ev.CallEnded,
    ev.CheckCalled,
    ev.Reviewed,
    ev.RequirementAdded,
    ev.RequirementWaived,
)


class ProofDesk:
    def __init__(self, controller: "Controller") -> None:
        self._controller, self._app = controller, controller.app
        self._outdated = asyncio.Event()
        self._files_changed = asyncio.Event()
        self._closing = asyncio.Event()
        self._watching = False

    def notice(self, event: ev.Event | None = None) -> None:
        if event is None or isinstance(event, _BEARING):
            self._outdated.set()

    def close(self) -> None:
        self._closing.set()

    async def keep_current(self) -> None:
        self._files_changed.set()
        self._app.run_worker(self._keep_map_fresh())
        while await self._outdated.wait() and not self._closing.is_set():
            await asyncio.sleep(SETTLE_SECONDS)
            self._outdated.clear()
            agent = self._controller.agent
            ledger, requirements = agent.session.state.ledger, []
            with self._controller.panes.plan.guarded():
                found = await agent.ledger.assessment()
                requirements = [*(each.requirement for each in found.results), *agent.ledger.queued()]
                unproven = found.unproven and found.status == "answered"
                if ledger is agent.session.state.ledger and not self._controller.viewing:
                    self._controller.panes.plan.show_requirements(requirements, found.proof, unproven=unproven)
            # Setting up a watch takes a moment in a large tree, so it waits until there has been a run.
            if (requirements or agent.session.state.run.events) and not self._watching:
                self._watching = True
                self._app.run_worker(self._watch(agent.config.project))

    async def waive(self, kind: str, target: str) -> None:
        await self._controller.amend(partial(self._controller.agent.ledger.waive, kind, target))
        self.notice()

    async def skip_check(self) -> None:
        if check := self._controller.agent.session.state.open_check:
            await self.waive("command", check.arguments["command"])

    async def ask_for_requirement(self) -> None:
        async def add(text: str) -> None:
            kind, _, rest = text.partition(":")
            if kind.lower() == "file" and not rest.strip():
                raise UsageError("Name the file, as in `file: report.md`.")
            require = self._controller.agent.ledger.require
            await self._controller.amend(
                partial(require, "file", rest) if kind.lower() == "file" else partial(require, "command", text)
            )
            self.notice()

        await self._controller.ask("Add a requirement", "A command that must pass, or file: PATH", add)

    async def show_details(self, span: Span) -> None:
        from ...widgets.dialogs import Details

        sections, first = details(span), span.events[0]
        if isinstance(first, ev.ModelReply):
            log = await self._controller.agent.store.events(first.session)
            sections += await asyncio.to_thread(request_of, first, log)
        await self._app.push_screen(Details(f"{span.seq} · {span.label}", sections))

    async def _keep_map_fresh(self) -> None:
        while await self._files_changed.wait() and not self._closing.is_set():
            self._files_changed.clear()
            began = time.monotonic()
            await self._controller.agent.toolbox.host.repo_map.refresh()
            await asyncio.sleep(min((time.monotonic() - began) * REST_FACTOR, MAX_REST_SECONDS))

    async def _watch(self, project: Path) -> None:
        if Path.home().is_relative_to(project):
            return
        async for _ in watch(project, self._closing, ignore_permission_denied=True):
            self._files_changed.set()
            self.notice()
