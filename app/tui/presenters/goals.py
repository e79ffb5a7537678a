"""Goals on screen: their trees in the Plan pane, and what they wait for in the Approvals pane."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from ....agents import events as ev
from ....agents.config import Config
from ....agents.errors import NotFoundError, StoreError
from ....tools.common.text import counted, one_line
from ....widgets.approvals import ApprovalsPane
from ....widgets.dialogs import Diffs
from ....widgets.pane import Pane
from ....widgets.plan import GoalLine, PlanPane
from ..context import Action, Presenter, TuiContext
from .approvals import confirm_rules

if TYPE_CHECKING:
    from ....agents.goals.service import GoalService
    from ....agents.scheduling.model import Goal, GoalQuestion, Tree

LOOK_SECONDS = 1
MAX_SHOWN = 8
MAX_LISTED, MAX_LINES_AT_ONCE = 20, 200


class GoalPresenter(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self._followed: dict[str, None] = {}
        self._ends_shown: set[tuple[str, int]] = set()

    async def service(self) -> "GoalService":
        def load() -> "GoalService":
            from ....agents.goals import listings  # noqa: F401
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
        for tree in trees:
            await self._show_end(tree)
        self._present(next(iter(await service.questions(project)), None))

    def handle(self, request: Pane.Request) -> None:
        if isinstance(request, PlanPane.GoalActed):
            self._ui.do(partial(self.act, request.verb, request.goal))
        elif isinstance(request, ApprovalsPane.Answered) and not request.question.session:
            self._ui.do(partial(self._answer, request.question, request.allow, request.words))
        elif isinstance(request, ApprovalsPane.RuleWanted) and not request.question.session:
            self._ui.do(partial(self._offer_rules, request.question))

    async def _offer_rules(self, question: ev.ApprovalRequested) -> None:
        def answer(keep: Literal["goal", "project"]) -> tuple[str, Action]:
            return f"for this {keep}", partial(self._answer, question, True, "", keep)

        await confirm_rules(self._ui, question, {"g": answer("goal"), "p": answer("project")})

    async def _answer(
        self, question: ev.ApprovalRequested, allow: bool, words: str, keep: Literal["goal", "project"] | None = None
    ) -> None:
        try:
            if keep:
                self._ui.go_back()
                await (await self.service()).approve([question.call_id], self._ui.config, keep)
            else:
                await (await self.service()).answer(question.call_id, allow=allow, words=words)
            await self.note_missing_worker()
        finally:
            self._ui.goal_question = None
            self._ui.show_question()
            await self.refresh()

    async def act(self, verb: str, name: str, text: str = "") -> None:
        service = await self.service()
        from ....agents.goals import board, listings

        tree = await service.tree(name)
        if verb == "show":
            await self._ui.say(listings.goal_details(tree, await board.findings(service.store, tree.goal.root)), "")
        elif verb == "diff":
            await self._show_diff(tree)
        elif verb == "follow":
            self._ui.require_own_idle()
            self._ui.runs.background_task(
                "following a goal", partial(self._follow, service, tree.goal), "The goal goes on."
            )
        else:
            await self._ui.say(listings.change_line(verb, await service.change(verb, name, self._ui.config, text)), "")
        await self.refresh()

    async def knows(self, prefix: str) -> bool:
        """A single letter is likelier to be a word than an id."""
        with suppress(NotFoundError):
            return len(prefix) > 1 and bool(await (await self.service()).tree(prefix))
        return False

    async def list_all(self) -> None:
        trees = await (await self.service()).trees(self._ui.config.project)
        from ....agents.goals.listings import goal_table

        await self._ui.say(goal_table(trees[-MAX_LISTED:]) or "There are no goals yet. /goal TEXT queues one.", "")

    async def show_team(self) -> None:
        store = (await self.service()).store
        from ....agents.goals import assignment, listings

        tracks = await store.read(assignment.tracks)
        await self._ui.say(listings.team_table(tracks) if tracks else "No subgoal has ended yet.", "")

    async def shows_question_of(self, notice: str) -> bool:
        """Whether `notice` tells of the approval that is on screen."""
        kind, name, *_ = notice.split()
        if kind != "approval":
            return False
        await self.refresh()
        return bool((shown := self._ui.panes.approvals.question) and shown.call_id == name)

    async def show_end_of(self, notice: str) -> bool:
        """Returns whether `notice` tells of the end of a goal that has a receipt here."""
        kind, name, *_ = notice.split()
        with suppress(NotFoundError):
            tree = await (await self.service()).tree(name) if kind == "goal" else None
            if tree and tree.goal.is_over and tree.goal.text != "/brief":
                await self._show_end(tree)
                return True
        return False

    async def _show_end(self, tree: "Tree") -> None:
        if tree.goal.is_over and (tree.goal.id, tree.goal.turn) not in self._ends_shown:
            self._ends_shown.add((tree.goal.id, tree.goal.turn))
            heading = f"Goal {tree.goal.id} has ended: {one_line(tree.goal.text, 100)}"
            await self._ui.panes.conversation.show_end_beside(heading, tree.as_run_end())

    async def _follow(self, service: "GoalService", goal: "Goal") -> None:
        from ....agents.goals.following import follow
        from ...goal_progress import GoalProgress

        self._ends_shown.discard((goal.id, goal.turn))
        lines: list[str] = []
        progress = GoalProgress(lines.append)
        async with aclosing(follow(service, goal.id)) as news:
            async for tree, events in news:
                progress.show(tree, events)
                if lines:
                    await self._ui.say("\n".join(lines[-MAX_LINES_AT_ONCE:]), asked=False)
                    lines.clear()
        await self._show_end(tree)

    async def _show_diff(self, tree: "Tree") -> None:
        diffs_of = await asyncio.to_thread(_load_diffs_of)
        if not (diffs := await diffs_of(tree, self._ui.config)):
            await self._ui.say("It has changed no file.")
            return
        shown = [(path, diff.encode(errors="replace").decode().partition("\n--- ")[2]) for path, diff in diffs]
        title = f"{counted(len({path for path, _ in diffs}), 'file')} changed by goal {tree.goal.id}"
        await self._ui.app.push_screen(Diffs(title, [(path, hunks and f"--- {hunks}") for path, hunks in shown]))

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


def _load_diffs_of() -> "Callable[[Tree, Config], Awaitable[list[tuple[str, str]]]]":
    from ....agents.goals.changes import diffs_of

    return diffs_of


def _as_event(waiting: "GoalQuestion") -> ev.ApprovalRequested:
    reason = f"{waiting.reason}, for goal {waiting.goal[:6]}"
    shown = waiting.model_dump(include={"preview", "warning", "rules"})
    return ev.ApprovalRequested(call_id=waiting.id, name=waiting.tool, reason=reason, digest="", **shown)


def goal_lines(tree: "Tree") -> list[GoalLine]:
    from ....agents.scheduling.describe import outline

    return [GoalLine(each.goal.id, line, each.word, each.detail, each.goal.paused) for each, line in outline(tree)]
