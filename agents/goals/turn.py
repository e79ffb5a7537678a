"""One worker's hold on one goal, from taking it until it ends, waits or is handed back."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection
from sqlmodel import col

from ...tools.common.locks import FolderLock
from ...tools.common.text import in_folder, one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..config import Config, load_config
from ..errors import StoreError, UsageError
from ..gate.rules import Rules
from ..messages import Json
from ..providers.catalog import secrets_of
from ..redaction import Redactor
from ..scheduling import rows, stages
from ..scheduling.model import Goal, GoalOutcome, GoalQuestion, Tree, this_machine
from ..scheduling.tables import QuestionRow
from ..store.sessions import Store, read_events
from . import board
from .merge_recovery import take_back_trials
from .shared_checks import shares_check

RETRY_SECONDS = 30


class ParkedError(Exception):
    """The goal now waits for an answer, and the turn is over."""


class GoalTurn:
    """Its `goal` is the worker's to change. Each way of saving raises StoreError if another has taken it over."""

    config: Config
    claim: "ProjectClaim"

    def __init__(self, store: Store, root: Tree, goal: str) -> None:
        self.store, self.root, self.goal = store, root, root[goal].goal
        self._hold = self.goal.turn, self.goal.worker
        self._redactor = Redactor({})
        self.is_pausing, self.is_winding_up = False, self.goal.cancelled
        self.on_pause: Callable[[], None] = lambda: None

    @classmethod
    async def take(cls, store: Store, goal: str, turn: int, worker: str) -> "GoalTurn | None":
        def take(connection: Connection) -> GoalTurn | None:
            with rows.changing(connection, goal) as root:
                found = root[goal].goal
                if found.turn != turn or found.stage not in ("queued", "running"):
                    return None
                if found.paused and not found.trial:
                    stages.queue(found)
                    return None
                found.stage, found.worker = "running", worker
            return cls(store, root, goal)

        return await store.write(take)

    @property
    def tree(self) -> Tree:
        return self.root[self.goal.id]

    @property
    def bound_by(self) -> tuple[str, str]:
        """The sessions whose denials hold: the one that asked for the whole goal, and the one that it goes on in."""
        return self.root.goal.asked_in, self.root.goal.session

    def pause(self) -> None:
        """Ask the work in hand to stop at its next step."""
        self.is_pausing = True
        self.on_pause()

    async def configure(self, environment: Mapping[str, str]) -> None:
        """The goal's own project and flags, and the worker's keys."""
        goal = self.goal

        def load() -> Config:
            if not Path(goal.project).is_dir():
                raise UsageError(f"The worker on {this_machine()} has no folder {goal.project}.")
            flags = {key: value for key, value in goal.flags.items() if key != "verify"}
            project, subfolder = Path(goal.project), flags.pop("subfolder", "")
            folder = project / subfolder if (project / subfolder).is_dir() else project
            return load_config(folder, project=project, environment=environment, **flags)

        config = await asyncio.to_thread(load)
        asked = self.root.goal.check
        users_check = in_folder(config.subfolder, asked) if asked else config.verify
        denials = await asyncio.to_thread(lambda: Rules(config).denials_of(*self.bound_by))
        denied = (*config.settings.deny_commands, *(rule.text for rule in denials))
        allowed = (*config.settings.allow_commands, *self.root.goal.allowed)
        verify = goal.check or config.settings.verify
        settings = config.settings.model_copy(
            update={"verify": verify, "deny_commands": denied, "allow_commands": allowed}
        )
        flags = {**config.flags, "verify": goal.check} if goal.check else config.flags
        config = replace(config, settings=settings, flags=flags, closed=frozenset(goal.closed), users_check=users_check)
        is_shared = await asyncio.to_thread(shares_check, config.verify, goal, self.root, users_check)
        self.config = replace(config, shares_check=is_shared)
        self.claim = ProjectClaim(self)
        self._redactor = Redactor(secrets_of(self.config))

    async def save(self, then: Callable[[Connection, Tree], None] = lambda *_: None) -> None:
        def write(connection: Connection) -> Tree:
            with rows.changing(connection, self.goal.id) as root:
                tree = root[self.goal.id]
                if (tree.goal.turn, tree.goal.worker) != self._hold:
                    raise StoreError(f"Another worker has taken goal {self.goal.id} over.")
                asked = tree.goal.model_dump(include={"paused", "cancelled", "allowed", "messages"})
                tree.goal = Goal.model_validate(self._redactor.data(self.goal.model_dump()) | asked)
                then(connection, tree)
            return root

        self.root = await uninterrupted(self.store.write(write))
        self.goal.paused, self.goal.cancelled = self.tree.goal.paused, self.tree.goal.cancelled
        if self.tree.goal.stage == "running":
            self.tree.goal = self.goal

    async def hand_back(self, note: str = "", *, wait: float = 0) -> None:
        await self.save(lambda _, tree: stages.queue(tree.goal, note, wait=wait))

    async def end(self, status: ev.Status, outcome: GoalOutcome) -> None:
        if left := self.goal.left:
            warning = f"A merge was cut off, and stays in {', '.join(left[:10])}, which something else has changed too."
            outcome = outcome.model_copy(update={"reason": f"{warning} {outcome.reason}".strip()})
        cleaned = GoalOutcome.model_validate(self._redactor.data(outcome.model_dump()))

        def end(connection: Connection, tree: Tree) -> None:
            stages.end(tree.goal, status, cleaned)
            if tree.goal.parent:
                board.post(connection, board.result_of(tree.goal))

        await self.save(end)

    async def split(self, subgoals: list[Goal]) -> None:
        def split(_: Connection, tree: Tree) -> None:
            tree.goal.stage, tree.goal.worker = "split", ""
            asked = tree.goal.model_dump(include={"paused", "cancelled"})
            tree.children = [Tree(subgoal.model_copy(update=asked)) for subgoal in subgoals]

        await self.save(split)

    async def question(self, key: str) -> GoalQuestion | None:
        this = col(QuestionRow.goal) == self.goal.id, col(QuestionRow.decision) != "withdrawn"
        earlier = await self.store.read(lambda connection: rows.questions(connection, *this))
        return next((question for question in earlier if question.key == key), None)

    async def ask(self, asked: ev.ApprovalRequested, key: str, folder: Path | None = None) -> GoalQuestion:
        """The answer, if there is one by now. If not, raises ParkedError. A command would run in `folder`."""
        if (question := await self.question(key)) and question.decision:
            return question
        new = GoalQuestion(
            goal=self.goal.id,
            project=self.goal.project,
            key=key,
            tool=asked.name,
            expires=time.time() + self.config.settings.goals.approval_hours * 3600,
            **self._redactor.data(_placed(asked, folder)),
        )
        root = await self.store.read(lambda connection: rows.tree_around(connection, self.goal.id))
        if new.rules and set(new.rules) <= set(root.goal.allowed):  # Since this turn began.
            return new.model_copy(update={"decision": "allowed"})

        def park(connection: Connection, tree: Tree) -> None:
            tree.goal.stage, tree.goal.worker = "asking", ""
            tree.goal.note = f"{asked.name} needs approval"
            if not question:
                rows.ask(connection, new)
            elif not rows.questions(connection, col(QuestionRow.id) == question.id, rows.is_open()):
                stages.queue(tree.goal)  # It was answered this very moment.

        await self.save(park)
        raise ParkedError

    async def local_lead(self) -> str:
        """The local model that has led the whole goal, if one has."""
        store, session = self.store, self.root.goal.session
        log = await store.read(
            lambda connection: read_events(store.database, connection, session, kinds=["epoch_started"])
        )
        return next((event.model for event in reversed(log) if isinstance(event, ev.EpochStarted) and event.local), "")


def _placed(asked: ev.ApprovalRequested, folder: Path | None) -> Json:
    """What is shown of a question. The user cannot know where a goal works, so a command's preview says it."""
    shown = asked.model_dump(include={"reason", "preview", "warning", "rules"})
    if not folder or asked.preview.kind != "command":
        return shown
    place = f"a throw-away copy of {folder}" if asked.name in ev.IN_SCRATCH_TREES else folder
    preview = {"kind": "command", "text": f"# In {one_line(str(place), 4096)}\n{asked.preview.text}"}
    return shown | {"preview": preview, "folder": str(folder)}


class ProjectClaim(FolderLock):
    """A merge is written only under this lock, so one that is open on taking it was left by a worker that died."""

    def __init__(self, turn: GoalTurn) -> None:
        super().__init__(turn.config.project)
        self._turn, self._is_clean = turn, False
        # While it is set, releasing does nothing.
        self.is_kept = False

    def release(self) -> None:
        if not self.is_kept:
            self._is_clean = False
            super().release()

    async def take(self) -> None:
        await super().take()
        try:
            if not self._is_clean:
                await self._take_back_trials()
                self._is_clean = True
        except BaseException:
            self.release()
            raise

    async def _take_back_trials(self) -> None:
        turn = self._turn
        for goal in await take_back_trials(turn.config, turn.store):
            if goal.id == turn.goal.id:
                turn.goal.trial, turn.goal.left = None, goal.left
