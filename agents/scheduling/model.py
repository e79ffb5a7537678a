"""What is kept of a goal. It is stored as JSON: add fields with defaults, and never rename or remove one."""

import secrets
import socket
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

from pydantic import BaseModel, Field

from ...tools.contract import Preview, Record
from .. import events as ev
from ..messages import Json
from ..views.describe import status_word

# `held` waits for other subgoals, `asking` for a person, and `split` for its own subgoals.
Stage = Literal["scheduled", "held", "queued", "running", "asking", "split"] | ev.Status
# By the setting that limits each: max_calls, max_cost and max_time.
Amounts = dict[str, float]

JOBS = ("/brief", "/dream")
EXPIRED = "Nobody answered in time, which counts as no."


def new_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class Order:
    text: str
    priority: int = 0
    cron: str = ""
    role: str = ""
    peer: str = ""
    # The id of the message in which another agent asked for it.
    from_peer: str = ""
    # A session to go on in.
    resume: str = ""
    # The session in which it was asked for.
    asked_in: str = ""


class GoalOutcome(Record):
    answer: str = ""
    reason: str = ""
    requirements: tuple[ev.Requirement, ...] = ()
    changed: tuple[str, ...] = ()
    proof: ev.Proof | None = None
    # It changed code, and nothing shows the change.
    unproven: bool = False
    # For a peer: the changes, as git writes them.
    patch: str = ""


class GoalMessage(Record):
    text: str
    time: float = Field(default_factory=lambda: time.time())


class Goal(BaseModel):
    id: str = Field(default_factory=new_id)
    root: str = ""
    parent: str = ""
    project: str
    # Which workers may take it: any, those of one machine, or those that mount one folder.
    place: str = ""
    text: str
    created: float = Field(default_factory=lambda: time.time())
    priority: int = 0
    # The options of `aries run`, and what the run cannot reach.
    flags: Json = Field(default_factory=dict)
    closed: tuple[str, ...] = ()
    cron: str = ""
    timezone: str = ""
    # No time up to this one is still due.
    fired: float = 0
    # The schedule that it is one run of.
    schedule: str = ""
    from_peer: bool = False
    # A model worded it, in a conversation.
    by_model: bool = False
    # That model was local, so no cloud model is shown its text.
    private: bool = False
    # The session in which it was asked for. What that denies later binds it too.
    asked_in: str = ""

    # The subgoals that must end well before it starts.
    after: tuple[str, ...] = ()
    kind: str = ""
    role: str = ""
    model: str = ""
    peer: str = ""
    # Whose untrusted text its words may rest on.
    sources: tuple[str, ...] = ()

    stage: Stage = "queued"
    paused: bool = False
    cancelled: bool = False
    # Rules that the user has allowed for it and all below it.
    allowed: tuple[str, ...] = ()
    # What the user has told it since, and the times of the messages, to it or to its team, that its model has had.
    messages: tuple[GoalMessage, ...] = ()
    heard: tuple[float, ...] = ()
    # It rises each time that the goal is queued, and a worker's writes count only in the turn that it took.
    turn: int = 0
    due: float = 0
    worker: str = ""
    note: str = ""

    # For itself and all below it.
    budget: Amounts = Field(default_factory=dict)
    # By its own runs: all of them, and those that are settled.
    spent: Amounts = Field(default_factory=dict)
    settled: Amounts = Field(default_factory=dict)

    session: str = ""
    # Runs of the session up to this event are dealt with.
    settled_seq: int = 0
    runs: int = 0
    replans: int = 0
    # What went wrong, for its next run.
    setback: str = ""
    # Its calls that were denied, each with whether that was the user's plain no.
    denied: dict[str, bool] = Field(default_factory=dict)

    # Trees in the team's repository: what its worktree began as, and what is still to be put there.
    base: str = ""
    seed: str = ""
    # The base of the worktree that is on disk.
    checked_out: str = ""
    # That worktree before and after Aries prepared it, and the project's environments that it links to.
    prepared: tuple[str, str] | None = None
    environments: tuple[str, ...] = ()
    # The files in which its change met a teammate's. That goes back to it once.
    conflicts: tuple[str, ...] = ()
    # That change, as two trees.
    first_try: tuple[str, str] | None = None
    # The project before and after a merge, while that is being written.
    trial: tuple[str, str] | None = None
    # The files of such a merge that could not be taken back.
    left: tuple[str, ...] = ()
    # The peer's own id for it; empty while it is being sent.
    task: str | None = None
    sent: float = 0
    outcome: GoalOutcome = Field(default_factory=GoalOutcome)

    @property
    def is_over(self) -> bool:
        return self.stage in get_args(ev.Status)

    @property
    def delegated(self) -> bool:
        """Whether an agent wrote its text and its check."""
        return bool(self.parent or self.from_peer)

    @property
    def check(self) -> str:
        return str(self.flags.get("verify", ""))


class GoalQuestion(Record):
    """An approval that a goal waits for."""

    id: str = Field(default_factory=new_id)
    goal: str
    project: str
    # What exactly was asked, so that no answer covers anything else.
    key: str
    tool: str
    reason: str
    preview: Preview
    warning: str = ""
    # Those that would spare the question from now on, and where a command will run.
    rules: tuple[str, ...] = ()
    folder: str = ""
    expires: float
    decision: Literal["", "allowed", "denied", "expired", "withdrawn"] = ""
    words: str = ""

    @property
    def refusal(self) -> str:
        """Empty if it was allowed."""
        if self.decision == "expired":
            return EXPIRED
        return "" if self.decision == "allowed" else f"The user said no{f': {self.words}' if self.words else '.'}"

    def summary(self) -> Json:
        shown = self.model_dump(
            include={"id", "goal", "project", "tool", "reason", "warning", "expires", "rules", "folder"}
        )
        return shown | {"preview": self.preview.text}


@dataclass
class Tree:
    goal: Goal
    children: list["Tree"] = field(default_factory=list)

    def __iter__(self) -> Iterator["Tree"]:
        yield self
        for child in self.children:
            yield from child

    def __getitem__(self, goal: str) -> "Tree":
        return next(node for node in self if node.goal.id == goal)

    @property
    def status(self) -> str:
        """`queued`, `running`, `waiting` or a run's status."""
        goal = self.goal
        if goal.cancelled:
            return "interrupted"
        if goal.is_over or (goal.stage == "running" and goal.worker):
            return goal.stage
        if goal.stage == "split":
            below = {child.status for child in self.children if child.goal.stage != "held"}
            return next((status for status in ("running", "queued") if status in below), "waiting")
        return "queued" if goal.stage in ("queued", "running") and not goal.paused else "waiting"

    @property
    def unproven(self) -> bool:
        return self.status == "answered" and self.goal.outcome.unproven

    @property
    def word(self) -> str:
        """What screens call its status."""
        return status_word(self.status, unproven=self.unproven)

    @property
    def detail(self) -> str:
        goal = self.goal
        if goal.is_over or goal.cancelled:
            return "cancelled" if goal.cancelled else goal.outcome.reason
        if goal.paused:
            return "paused"
        done = (
            f"{sum(child.goal.stage in ev.SUCCESSES for child in self.children)} of {len(self.children)} subgoals done"
        )
        reasons = {"scheduled": f"runs at {goal.cron}", "held": "after other subgoals", "split": done}
        return reasons.get(goal.stage, goal.note)

    @property
    def spent(self) -> Amounts:
        """By all of it."""
        return {key: sum(node.goal.spent.get(key, 0) for node in self) for key in ("max_calls", "max_cost", "max_time")}

    def as_run_end(self) -> ev.RunFinished:
        """Once it has ended or been cancelled. What subgoals have merged counts among its changes."""
        goal, outcome = self.goal, self.goal.outcome
        return ev.RunFinished.model_validate(
            outcome.model_dump(include={"answer", "requirements", "proof"})
            | {"changed": sorted({path for node in self for path in node.goal.outcome.changed})}
            | {"status": goal.stage if goal.is_over else "interrupted", "unproven": self.unproven}
            | {"session": goal.session, "reason": self.detail}
        )

    def summary(self) -> Json:
        standing = {"status": self.status, "unproven": self.unproven, "detail": self.detail}
        return {"id": self.goal.id, "text": self.goal.text} | standing

    def details(self) -> Json:
        goal, spent = self.goal, self.spent
        return (
            self.summary()
            | goal.model_dump(include={"project", "priority", "cron", "after", "role", "model", "peer", "session"})
            | goal.outcome.model_dump(mode="json", include={"answer", "requirements", "changed", "proof"})
            | {"calls": int(spent["max_calls"]), "cost": spent["max_cost"], "seconds": round(spent["max_time"], 1)}
            | {"children": [child.details() for child in self.children]}
        )


def this_machine() -> str:
    return socket.gethostname()


class _Sourced(Protocol):
    @property
    def sources(self) -> Iterable[str]: ...


def source_of(read: Iterable[_Sourced]) -> str:
    """Untrusted text stays so when a teammate has retold it."""
    return ", ".join(dict.fromkeys(source for item in read for source in item.sources))
