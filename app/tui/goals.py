"""Goals in the app: /goal, their trees in the Plan pane, and their questions in the Approvals pane."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...agents import events as ev
from ...agents.errors import NotFoundError, StoreError, UsageError
from ...agents.views.describe import evidence_lines
from ...widgets.plan import GoalLine

if TYPE_CHECKING:
    from ...agents.goals.model import GoalQuestion, Tree
    from ...agents.goals.service import GoalService
    from .controller import Controller

LOOK_SECONDS = 1
MAX_SHOWN = 8

_VERBS = ("show", "pause", "resume", "cancel")


class GoalWatch:
    def __init__(self, controller: "Controller") -> None:
        self._controller = controller
        # The oldest question of this project's goals, as the pane takes it.
        self.question: ev.ApprovalRequested | None = None
        self._followed: dict[str, None] = {}

    async def desk(self) -> "GoalService":
        def load() -> "GoalService":
            from ...agents.goals.service import GoalService

            return GoalService(self._controller.agent.store)

        return await asyncio.to_thread(load)

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(
                StoreError, RuntimeError
            ):  # A run reports the one, and the store is being replaced in the other.
                await self.refresh()

    async def refresh(self) -> None:
        """A goal that has ended stays on show until newer ones need its room."""
        from ...agents.goals.probe import open_goals

        controller, project = self._controller, self._controller.config.project
        active = await controller.agent.store.read(lambda connection: open_goals(connection, project))
        if not (active or self._followed):
            return
        ended = [name for name in self._followed if name not in active]
        self._followed = dict.fromkeys([*ended, *active[:MAX_SHOWN]][-MAX_SHOWN:])
        desk, trees = await self.desk(), []
        for name in self._followed:
            with suppress(NotFoundError):
                trees.append(await desk.tree(name))
        controller.panes.plan.show_goals([line for tree in trees for line in _lines(tree)])
        self._present(next(iter(await desk.questions(project)), None))

    def is_asking(self, question: ev.ApprovalRequested) -> bool:
        """A goal's question is no event of any session."""
        return not question.session

    async def answer(self, question: ev.ApprovalRequested, allow: bool, words: str) -> None:
        try:
            await (await self.desk()).answer(question.call_id, allow=allow, words=words)
            await self.note_missing_worker()
        finally:
            self.question = None
            self._controller.show_question()
            await self.refresh()

    async def act(self, verb: str, name: str) -> None:
        from ...agents.goals.describe import outline, standing

        desk = await self.desk()
        acts = {"show": desk.tree, "pause": desk.pause, "resume": desk.resume, "cancel": desk.cancel}
        tree = await acts[verb](name)
        lines = [f"{each.goal.id}  {line}  {standing(each, 600)}" for each, line in outline(tree)]
        outcome = tree.goal.outcome
        lines += [outcome.answer, *evidence_lines(outcome.requirements, outcome.proof)]
        await self._controller.say("\n".join(filter(None, lines)), "")
        await self.refresh()

    async def note_missing_worker(self) -> None:
        from ...agents.goals.describe import NO_WORKER

        if not await (await self.desk()).has_worker():
            await self._controller.say(NO_WORKER)

    def _present(self, waiting: "GoalQuestion | None") -> None:
        if (waiting.id if waiting else None) != (self.question.call_id if self.question else None):
            self.question = _as_event(waiting) if waiting else None
            self._controller.show_question()


async def goal(controller: "Controller", words: str) -> None:
    """Queue work for the background: /goal [--priority N] [--cron "…"] TEXT, or show, pause, resume or cancel ID"""
    watch, desk = controller.goals, await controller.goals.desk()
    from ...agents.goals.describe import standing
    from ...agents.goals.model import Order

    if change := re.fullmatch(rf"({'|'.join(_VERBS)})\s+([0-9a-f]{{1,12}})", words.strip(), re.IGNORECASE):
        return await watch.act(change[1].lower(), change[2])
    if not words.strip():
        trees = (await desk.trees(controller.config.project))[-20:]
        lines = [f"{each.goal.id}  {_lines(each)[0].text}  {standing(each)}" for each in trees]
        return await controller.say("\n".join(lines) or "There are no goals yet. /goal TEXT queues one.", "")
    options, text = _options_in(words)
    if not re.fullmatch(r"-?[0-9]{1,9}", priority := options.get("priority", "0")):
        raise UsageError("--priority takes a whole number.")
    config, agent = controller.config, controller.agent
    cron, role, peer = (options.get(name, "") for name in ("cron", "role", "peer"))
    order = Order(text, int(priority), cron, role, peer, asked_in=agent.session.id)
    settings = config.settings.model_copy(update={"model": agent.model_name})
    added = await desk.add(replace(config, settings=settings, flags={**config.flags, "mode": agent.gate.mode}), order)
    await controller.say(f"{'Scheduled' if added.cron else 'Queued'} goal {added.id}, in {agent.gate.mode} mode.")
    await watch.note_missing_worker()
    return await watch.refresh()


def _as_event(waiting: "GoalQuestion") -> ev.ApprovalRequested:
    reason = f"{waiting.reason}, for goal {waiting.goal[:6]}"
    shown = waiting.model_dump(include={"preview", "warning"})
    return ev.ApprovalRequested(call_id=waiting.id, name=waiting.tool, reason=reason, digest="", **shown)


def _options_in(words: str) -> tuple[dict[str, str], str]:
    options = {}
    while found := re.match(r"""\s*--(priority|cron|role|peer)[= ]\s*("[^"]*"|'[^']*'|\S+)""", words):
        options[found[1]], words = found[2].strip("\"'"), words[found.end() :]
    if words.lstrip().startswith("--"):
        raise UsageError("/goal takes --priority, --cron, --role and --peer. `aries goal add` has the rest.")
    return options, words


def _lines(tree: "Tree") -> list[GoalLine]:
    from ...agents.goals.describe import outline

    return [GoalLine(each.goal.id, line, each.word, each.detail, each.goal.paused) for each, line in outline(tree)]
