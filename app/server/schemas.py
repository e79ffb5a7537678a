"""What the routes take and give. Nothing that a request can say widens what a run may do."""

from typing import Annotated, Any, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from ...agents import events as ev
from ...agents.goals.service import MAX_WORDS_CHARACTERS
from ...agents.scheduling.orders import MAX_PRIORITY, MAX_TEXT_CHARACTERS
from .failures import Fault

MAX_MESSAGE_CHARACTERS = 200_000
MAX_ID_CHARACTERS = 64
MAX_LISTED = 1000
MAX_SEQ = 2**31 - 2

Unproven = Annotated[bool, Field(description="The status is `answered` because nothing shows a change to code.")]
Id = Annotated[str, Path(max_length=MAX_ID_CHARACTERS, description="An id, or a unique start of one.")]


class _Given(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Chat(_Given):
    message: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS)
    session: str | None = Field(default=None, max_length=MAX_ID_CHARACTERS, description="Without it, a new one.")


class Answer(_Given):
    allow: bool
    words: str = Field(default="", max_length=MAX_WORDS_CHARACTERS, description="What a denial tells the model.")


class NewGoal(_Given):
    """A limit may be lower than the server's own, and never higher."""

    text: str = Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)
    priority: int = Field(default=0, ge=-MAX_PRIORITY, le=MAX_PRIORITY)
    cron: str = Field(default="", max_length=200)
    role: str = Field(default="", max_length=200)
    peer: str = Field(default="", max_length=200)
    max_calls: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    max_time: float | None = Field(default=None, gt=0)


class Approval(BaseModel):
    id: str
    tool: str
    reason: str
    preview: str
    warning: str
    session: str | None = Field(default=None, description="The chat that asks.")
    goal: str | None = Field(default=None, description="The goal that asks.")
    expires: float | None = None


class Reply(BaseModel):
    reply: str
    status: ev.Status | Literal["waiting"]
    unproven: Unproven = False
    session: str
    reason: str = ""
    requirements: tuple[ev.Requirement, ...] = ()
    changed: tuple[str, ...] = ()
    proof: ev.Proof | None = None
    receipt: str = Field(default="", description="As `aries run` prints it.")
    approval: Approval | None = Field(default=None, description="What a waiting run waits for.")


class FailedRun(Reply):
    error: Fault


class Answered(BaseModel):
    id: str
    decision: Literal["allowed", "denied"]
    chat: Reply | None = Field(default=None, description="How a chat's run went on. A goal's is left to a worker.")


class Session(BaseModel):
    id: str
    title: str
    status: str
    unproven: Unproven
    model: str
    cost: float
    created: float
    updated: float


class Step(BaseModel):
    seq: int
    kind: str
    label: str
    start: float
    seconds: float | None
    note: str
    ok: bool


class Trace(BaseModel):
    session: str
    events: list[dict[str, Any]]
    steps: list[Step] = Field(description="The timeline's steps that begin among these events.")
    more: bool


class Goal(BaseModel):
    id: str
    text: str
    status: str
    unproven: Unproven


class GoalDetails(Goal):
    model_config = ConfigDict(extra="allow")

    detail: str
    session: str
    answer: str
    requirements: tuple[ev.Requirement, ...]
    changed: tuple[str, ...]
    proof: ev.Proof | None
    children: list["GoalDetails"]


class Dependencies(BaseModel):
    database: Literal["ok", "down"]
    model: Literal["ok", "down", "unchecked"] = Field(description="A cloud is not asked, nor an embedded model loaded.")
    worker: Literal["ok", "down", "absent", "unchecked"] = Field(description="`absent`: none runs, and none is needed.")


class Health(BaseModel):
    status: Literal["ok", "degraded", "down"]
    dependencies: Dependencies
