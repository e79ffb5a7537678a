"""Goals on screen: their trees in the Plan pane, and what they wait for in the Approvals pane."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.errors import NotFoundError, StoreError
from ....agents.views.describe import evidence_lines
from ....widgets.approvals import ApprovalsPane
from ....widgets.pane import Pane
from ....widgets.plan import GoalLine, PlanPane
from ..context import Presenter, TuiContext

if TYPE_CHECKING:
    from ....agents.goals.service import GoalService
    from ....agents.scheduling.model import GoalQuestion, Tree

LOOK_SECONDS = 1
MAX_SHOWN = 8


class GoalPresenter(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._followed: dict[str, None] = {}

    async def service(self) -> "GoalService":
        def load() -> "GoalService":
            from ....agents.goals.service import GoalService

            return GoalService(self._ui.agent.store)

        return await asyncio.to_thread(load)

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            # A run reports the one, and the store is being replaced in the other.
            with suppress(StoreError, RuntimeError):
                await self.refresh()

    async def refresh(self) -> None:
        """A goal that has ended stays on show until newer ones need its room."""
        from ....agents.goals.probe import open_goals

        ui, project = self._ui, self._ui.config.project
        active = await ui.agent.store.read(lambda connection: open_goals(connection, project))
        if not (active or self._followed):
            return
        ended = [name for name in self._followed if name not in active]
        self._followed = dict.fromkeys([*ended, *active[:MAX_SHOWN]][-MAX_SHOWN:])
        service, trees = await self.service(), []
        for name in self._followed:
            with suppress(NotFoundError):
                trees.append(await service.tree(name))
        ui.panes.plan.show_goals([line for tree in trees for line in goal_lines(tree)])
        self._present(next(iter(await service.questions(project)), None))

    def handle(self, request: Pane.Request) -> None:
        if isinstance(request, PlanPane.GoalActed):
            self._ui.do(partial(self.act, request.verb, request.goal))
        elif isinstance(request, ApprovalsPane.Answered) and not request.question.session:
            self._ui.do(partial(self._answer, request.question, request.allow, request.words))

    async def _answer(self, question: ev.ApprovalRequested, allow: bool, words: str) -> None:
        try:
            await (await self.service()).answer(question.call_id, allow=allow, words=words)
            await self.note_missing_worker()
        finally:
            self._ui.goal_question = None
            self._ui.show_question()
            await self.refresh()

    async def act(self, verb: str, name: str) -> None:
        from ....agents.scheduling.describe import outline, standing

        service = await self.service()
        acts = {"show": service.tree, "pause": service.pause, "resume": service.resume, "cancel": service.cancel}
        tree = await acts[verb](name)
        lines = [f"{each.goal.id}  {line}  {standing(each, 600)}" for each, line in outline(tree)]
        outcome = tree.goal.outcome
        lines += [outcome.answer, *evidence_lines(outcome.requirements, outcome.proof)]
        await self._ui.say("\n".join(filter(None, lines)), "")
        await self.refresh()

    async def note_missing_worker(self, why: str = "") -> bool:
        if is_missing := not await (await self.service()).has_worker():
            words = filter(None, ["No worker is running.", why, "/goal worker starts or installs one."])
            await self._ui.say(" ".join(words), asked=not why)
        return is_missing

    async def offer_worker(self) -> None:
        ui, service = self._ui, await self.service()
        from ....agents.goals import daemon

        async def start() -> None:
            await ui.say(await daemon.start(ui.config, ui.agent.store), "")

        async def install() -> None:
            file, remarks = await asyncio.to_thread(daemon.install, ui.config)
            await ui.say("\n".join([f"Wrote {file}.", *remarks]), "")

        text = (
            f"{'A' if await service.has_worker() else 'No'} worker is running. A worker runs goals and schedules, and "
            "delivers reminders while the app is closed. An installed one comes back after a restart."
        )
        await ui.confirm("Worker", text, {"s": ("start one now", start), "i": ("install one", install)})

    def _present(self, waiting: "GoalQuestion | None") -> None:
        if (waiting.id if waiting else None) != (self._ui.goal_question.call_id if self._ui.goal_question else None):
            self._ui.goal_question = _as_event(waiting) if waiting else None
            self._ui.show_question()


def _as_event(waiting: "GoalQuestion") -> ev.ApprovalRequested:
    reason = f"{waiting.reason}, for goal {waiting.goal[:6]}"
    shown = waiting.model_dump(include={"preview", "warning"})
    return ev.ApprovalRequested(call_id=waiting.id, name=waiting.tool, reason=reason, digest="", **shown)


def goal_lines(tree: "Tree") -> list[GoalLine]:
    from ....agents.scheduling.describe import outline

    return [GoalLine(each.goal.id, line, each.word, each.detail, each.goal.paused) for each, line in outline(tree)]
