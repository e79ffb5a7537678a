"""Keeping the Plan pane and the map true to the project, and changing requirements."""

import asyncio
import time
from functools import partial
from pathlib import Path

from ....agents import events as ev
from ....agents.errors import UsageError
from ....widgets.pane import Pane
from ....widgets.plan import PlanPane
from ..context import Presenter, TuiContext
from ..watching import watch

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


class PlanPresenter(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._outdated = asyncio.Event()
        self._files_changed = asyncio.Event()
        self._closing = asyncio.Event()
        self._watching = False

    def refresh(self) -> None:
        self._outdated.set()

    def handle(self, request: Pane.Request) -> None:
        ui = self._ui
        match request:
            case PlanPane.Waived(requirement=requirement):
                ui.do(partial(self.waive, requirement.kind, requirement.target))
            case PlanPane.AdditionWanted():
                ui.do(self._ask_for_requirement)
            case PlanPane.ProofWanted():
                ui.lead_to(ui.panes.trace, found=ui.panes.trace.select_call(request.call_id))

    async def show(self, event: ev.Event, *, live: bool) -> None:
        if isinstance(event, _BEARING):
            self.refresh()

    async def after_replay(self) -> None:
        if not self._ui.viewing:
            self.refresh()

    async def close(self) -> None:
        self._closing.set()

    async def keep_current(self) -> None:
        self._files_changed.set()
        self._ui.app.run_worker(self._keep_map_fresh())
        while await self._outdated.wait() and not self._closing.is_set():
            await asyncio.sleep(SETTLE_SECONDS)
            self._outdated.clear()
            agent = self._ui.agent
            ledger, requirements = agent.session.state.ledger, []
            with self._ui.panes.plan.guarded():
                found = await agent.ledger.assessment()
                requirements = [*(result.requirement for result in found.results), *agent.ledger.queued()]
                unproven = found.unproven and found.status == "answered"
                if ledger is agent.session.state.ledger and not self._ui.viewing:
                    self._ui.panes.plan.show_requirements(requirements, found.proof, unproven=unproven)
            # Setting up a watch takes a moment in a large tree, so it waits until there has been a run.
            if (requirements or agent.session.state.run.events) and not self._watching:
                self._watching = True
                self._ui.app.run_worker(self._watch(agent.config.project))

    async def waive(self, kind: str, target: str) -> None:
        await self._ui.runs.amend(partial(self._ui.agent.ledger.waive, kind, target))
        self.refresh()

    async def skip_check(self) -> None:
        if check := self._ui.agent.session.state.open_check:
            await self.waive("command", check.arguments["command"])

    async def _ask_for_requirement(self) -> None:
        async def add(text: str) -> None:
            kind, _, rest = text.partition(":")
            if kind.lower() == "file" and not rest.strip():
                raise UsageError("Name the file, as in `file: report.md`.")
            require = self._ui.agent.ledger.require
            await self._ui.runs.amend(
                partial(require, "file", rest) if kind.lower() == "file" else partial(require, "command", text)
            )
            self.refresh()

        await self._ui.ask("Add a requirement", "A command that must pass, or file: PATH", add)

    async def _keep_map_fresh(self) -> None:
        while await self._files_changed.wait() and not self._closing.is_set():
            self._files_changed.clear()
            began = time.monotonic()
            await self._ui.agent.toolbox.host.repo_map.refresh()
            await asyncio.sleep(min((time.monotonic() - began) * REST_FACTOR, MAX_REST_SECONDS))

    async def _watch(self, project: Path) -> None:
        if Path.home().is_relative_to(project):
            return
        async for _ in watch(project, self._closing, ignore_permission_denied=True):
            self._files_changed.set()
            self.refresh()
