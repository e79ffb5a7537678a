"""Everything that happens in a session. The log of these is the only record; all else is a fold over it.

Stored events are a file format: add fields with defaults, and never rename or remove one.
"""

from time import time as now
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from ..tools.common.errors import Refusal
from ..tools.contract import Evidence, Image, Preview, Record
from .messages import Call, Json, Message, ToolSpec, Usage

Status = Literal["verified", "answered", "unverified", "blocked", "budget", "interrupted", "error"]
SUCCESSES = ("verified", "answered")
# The run came to its end, and the job was not done.
SHORTFALLS = ("unverified", "blocked", "budget")
ToolMode = Literal["native", "guided"]
# Where a requirement comes from.
Source = Literal["verify", "user", "request", "plan", "claim", "change", "output"]
# The names of Aries's own calls: the experiment, and guided mode's tests before a repair and on its candidates.
PROVE, SURVEY, TRIAL = IN_SCRATCH_TREES = "prove", "survey", "trial"


class Event(Record):
    type: str
    session: str = ""
    seq: int = 0
    time: float = Field(default_factory=lambda: now())
    version: int = 1


class RunStarted(Event):
    type: Literal["run_started"] = "run_started"
    prompt: str
    # The check that the user asked for, and whether it is due even if nothing changes.
    verify: str = ""
    verify_always: bool = False
    # It is the check of a whole goal, of which this run does a part. It must break nothing, but need not pass yet.
    verify_shared: bool = False
    # Whether the previous run's request and ledger still stand.
    continues: bool = False
    # The prompt and the check are another agent's words, and carry none of the user's authority.
    delegated: bool = False
    # Its job is to read and report, so what its request describes is not its own to do.
    only_reviews: bool = False
    # The goal whose run it is.
    goal: str = ""
    # Where it works, if that is in a worktree that was made for its session.
    worktree: str = ""
    # A command file of the project worded the prompt, so memory learns nothing from it.
    from_file: bool = False


class Resumed(Event):
    """A worker takes the run up. The time since the last event was no working time."""

    type: Literal["resumed"] = "resumed"


class EpochStarted(Event):
    """The start of every request until the next epoch."""

    type: Literal["epoch_started"] = "epoch_started"
    model: str
    local: bool
    mode: ToolMode
    system: str
    # Instructions that are left out of `system`, for the mode to give when they are needed.
    deferred: str = ""
    tools: tuple[ToolSpec, ...]
    history: tuple[Message, ...]
    # The user's first choice, when this model is its fallback.
    stands_in_for: str = ""
    # What the model's plans said to keep to, and whether plan mode is on: a resume may not read back that far.
    notes: tuple[str, ...] = ()
    planning: bool | None = None
    # The digests of the files that the model knows, for the same reason.
    seen: dict[str, str] = Field(default_factory=dict)
    # Whose untrusted text the session has read, and where it has sent data, for the same reason.
    untrusted: tuple[str, ...] = ()
    destinations: tuple[str, ...] = ()
    # Those of them that the user has allowed.
    sites: tuple[str, ...] = ()
    # After a compaction: about how large a request now is, and the window.
    tokens: int = 0
    window: int = 0


class UserMessage(Event):
    """Words from the user in the middle of a run."""

    type: Literal["user_message"] = "user_message"
    text: str
    from_file: bool = False


class Recollection(Record):
    """A memory that a turn was given."""

    id: str
    # A hash of its text at that time.
    wording: str
    why: str


class RuntimeMessage(Event):
    """Words from Aries to the model."""

    type: Literal["runtime_message"] = "runtime_message"
    text: str
    purpose: Literal[
        "context",
        "question",
        "write",
        "answer",
        "reminder",
        "retry",
        "unproven",
        "loop",
        "undo",
        "map",
        "attachment",
        "check",
        "memory",
        "shell",
        "goal",
        "mind",
        "errors",
        "instructions",
        "place",
    ]
    # What the user is shown in its place.
    summary: str = ""
    files: tuple[str, ...] = ()
    # It goes before the user's words, which have not been sent yet: a small model heeds what it reads last.
    leads: bool = False
    # For an attachment: the digest of its one file.
    digest: str = ""
    recalled: tuple[Recollection, ...] = ()
    images: tuple[Image, ...] = ()
    # Whose untrusted text it quotes.
    source: str = ""
    # What stands for the model's turn before it, which the server could not deliver.
    lost_turn: str = ""
    # What guided mode needs to read the reply. The conversation forgets a `question`, and its reply too.
    facts: Json = Field(default_factory=dict)


class RequestRead(Event):
    """What a guided model has made of the user's words."""

    type: Literal["request_read"] = "request_read"
    kind: Literal["bug", "add", "change", "rename", "move", "remove", "question", "other"]
    # It is about their mail, calendar or tasks.
    personal: bool = False
    tests: Literal["unmentioned", "failing", "forbidden"] = "unmentioned"
    # They ask for a command to be run as well.
    command: bool = False
    # In English, to search by.
    keywords: str = ""


class Noted(Event):
    """Something that guided mode has found out or drafted. The model is not told."""

    type: Literal["noted"] = "noted"
    topic: str
    facts: Json = Field(default_factory=dict)


class Doubted(Event):
    """What is known against the change that is about to be made. It takes the place of any earlier doubt."""

    type: Literal["doubted"] = "doubted"
    # How many of the tests that it was meant to mend still fail.
    unfixed: int = 0
    faults: tuple[str, ...] = ()


class PlanModeSet(Event):
    """The model is told that it may only look, or that it may act again."""

    type: Literal["plan_mode"] = "plan_mode"
    on: bool


class Rewound(Event):
    """Everything from event `to` on is void. The epoch that follows holds the conversation that is left."""

    type: Literal["rewound"] = "rewound"
    to: int


class AttemptDropped(Event):
    """The model forgets all that followed message `to`, and so tries afresh from a prompt that is still cached."""

    type: Literal["attempt_dropped"] = "attempt_dropped"
    to: int
    reason: str
    # An attempt at one line takes a fraction of the time, and counts for as much against the limit.
    weight: float = 1


class Notice(Event):
    type: Literal["notice"] = "notice"
    text: str
    level: Literal["info", "warning"] = "warning"
    # The intervention of the inner state that it announces.
    cause: str = ""
    # It stands in the place of an attachment.
    not_attached: bool = False


class Dreamt(Event):
    type: Literal["dreamt"] = "dreamt"
    learnt: int = 0


class ReplyDraft(Event):
    """The text streamed since the last draft, saved in case the reply never ends."""

    type: Literal["reply_draft"] = "reply_draft"
    text: str


class ModelRetry(Event):
    """A request failed, and whatever it had streamed is void."""

    type: Literal["model_retry"] = "model_retry"
    reason: str
    wait: float


class ModelUsed(Event):
    model: str
    usage: Usage = Field(default_factory=lambda: Usage())
    # In US dollars; None when the price is unknown.
    cost: float | None = None
    seconds: float = 0


class AskedAside(ModelUsed):
    """A request of its own, beside the conversation. Its reply is never an answer."""

    system: str
    prompt: str
    text: str


class CheckpointWritten(AskedAside):
    """The model's notes on steps that are about to be dropped."""

    type: Literal["checkpoint"] = "checkpoint"


class SplitProposed(AskedAside):
    """How a guided model would divide a goal."""

    type: Literal["split"] = "split"


class Formatted(AskedAside):
    """A guided model's answer, written again under the user's schema."""

    type: Literal["formatted"] = "formatted"


class SideRequest(ModelUsed):
    """What a side question or a review has cost. It is no part of any run."""

    type: Literal["side_request"] = "side_request"


class Demand(Record):
    """Something that a request asks for or an answer claims, as the review read it."""

    kind: Literal["file", "command", "tests", "url", "download", "sent", "record"]
    target: str = ""
    action: Literal["", "create", "change", "remove"] = ""


class Review(Record):
    """A model's reading of the words. It can accuse or excuse, but never earns `verified`."""

    work_asked: bool = True
    requirements: tuple[Demand, ...] = ()
    # Quotations from the request or the answer, of what was not really done.
    missing: tuple[str, ...] = ()
    # Addresses that the answer reports as unreachable.
    dead_links: tuple[str, ...] = ()
    # These two are read from the user's words alone.
    suite_forbidden: bool = False
    tests_may_change: bool = False


class Reviewed(AskedAside):
    type: Literal["review"] = "review"
    # What was read: the request alone, or the finish with its evidence.
    part: Literal["request", "finish"]
    # None if the request failed, or the reply was no review.
    review: Review | None = None


class ModelReply(ModelUsed):
    """With no model, it is a step that Aries takes in a guided model's place."""

    type: Literal["model_reply"] = "model_reply"
    # An `answer` proposes to finish, `work` goes on, and a `choice` is guided mode's JSON.
    kind: Literal["answer", "work", "choice"]
    text: str = ""
    thinking: str = ""
    calls: tuple[Call, ...] = ()
    replay: Json | None = None
    phase: str = ""
    window: int = 0
    # The request's tokens as Aries counted them, to hold against the usage.
    estimate: int = 0
    # What the request had beyond its epoch and history, such as a schema.
    options: Json = Field(default_factory=dict)


class CallMade(Event):
    call_id: str
    name: str
    arguments: Json
    fault: str = ""

    @property
    def command(self) -> str:
        """The command that it runs, if any. For an experiment, its checks."""
        runs_one = self.name == "bash" or self.type == "check_call"
        return str(self.arguments.get("command", "")).strip() if runs_one else ""

    def unwrapped(self) -> Self:
        """The call that `use_tool` stands for."""
        name, arguments = self.name, self.arguments
        while name == "use_tool" and arguments.get("name"):
            name, inner = str(arguments["name"]), arguments.get("arguments")
            arguments = inner if isinstance(inner, dict) else {}
        return self if name == self.name else self.model_copy(update={"name": name, "arguments": arguments})


class ToolCalled(CallMade):
    type: Literal["tool_call"] = "tool_call"
    # Only in older logs, and only kept: the id of an edit that Aries took back with this call.
    takes_back: str = ""


class CheckCalled(CallMade):
    """A call that the runtime makes to see for itself."""

    type: Literal["check_call"] = "check_call"
    # The user wrote this very command as the check, or has allowed it in this run, so the gate has nothing to ask.
    by_user: bool = False


class EditAsked(Record):
    """One of the edits that an approval covers."""

    call_id: str
    path: str
    digest: str


class ApprovalRequested(Event):
    type: Literal["approval_requested"] = "approval_requested"
    call_id: str
    name: str
    reason: str
    preview: Preview
    # A hash of the call and the preview. An answer holds only while it is the same.
    digest: str
    # The rules that "always" would save.
    rules: tuple[str, ...] = ()
    # What undo could not take back.
    warning: str = ""
    # For a subagent's question: the call that started the subagent.
    subagent: str = ""
    # If it is about several calls: all of them, its own first.
    edits: tuple[EditAsked, ...] = ()
    # None unless it is the model's own question, which words answer.
    options: tuple[str, ...] | None = None
    # In auto mode it would not have been asked.
    offers_auto: bool = False


class Approval(Event):
    type: Literal["approval"] = "approval"
    call_id: str
    decision: Literal["allowed", "denied"]
    reason: str
    by: Literal["gate", "user"] = "gate"
    # What the user said with their no, or in answer to the model's question.
    words: str = ""
    digest: str = ""


class CallStarted(Event):
    type: Literal["call_started"] = "call_started"
    call_id: str
    # The project's fingerprint, before a call that could change it.
    before: str = ""
    destinations: tuple[str, ...] = ()


class HandedOver(Event):
    """The call's work is done elsewhere, and the run waits for its result."""

    type: Literal["handed_over"] = "handed_over"
    call_id: str
    # The project's fingerprint.
    before: str = ""


class CallEnded(Event):
    call_id: str
    name: str
    ok: bool
    output: str
    outcome: Literal["ran", "invalid", "denied", "not_run", "skipped", "unknown"] = "ran"
    # Why it failed, where the outcome does not say.
    cause: Literal["", "abandoned", "no_such_tool"] | Refusal = ""
    evidence: tuple[Evidence, ...] = ()
    diff: str = ""
    images: tuple[Image, ...] = ()
    seconds: float = 0
    # Whether the call could have changed the project, and if so its fingerprint on either side, where known.
    acted: bool = False
    before: str = ""
    after: str = ""
    changed: tuple[str, ...] = ()
    # Whose untrusted text the output holds, and whether the call's intents reached beyond the project.
    source: str = ""
    outside: bool = False


class ToolFinished(CallEnded):
    type: Literal["tool_result"] = "tool_result"


class CheckFinished(CallEnded):
    type: Literal["check_result"] = "check_result"


class Step(Record):
    text: str
    kind: Literal["file", "command", "url", "download", "sent", "record"] | None = None
    target: str | None = None
    dropped: str | None = None


class PlanRecorded(Event):
    type: Literal["plan"] = "plan"
    objective: str
    steps: tuple[Step, ...]
    constraints: tuple[str, ...] = ()
    remember: tuple[str, ...] = ()


class BlockerNamed(Event):
    type: Literal["blocker"] = "blocker"
    reason: str


class Claim(Record):
    claim: str = Field(max_length=4000)
    quote: str = Field(max_length=4000)
    url: str = Field(max_length=8000)


class Reported(Event):
    """A researcher's last word, before any of it is checked."""

    type: Literal["reported"] = "reported"
    summary: str
    claims: tuple[Claim, ...]


class SubagentEvent(Event):
    """An event of the subagent that a call started. It has this event's session and number."""

    type: Literal["subagent_event"] = "subagent_event"
    call_id: str
    event: SerializeAsAny[Event]

    @model_validator(mode="before")
    @classmethod
    def _typed(cls, data: dict[str, Any]) -> dict[str, Any]:
        if isinstance(inner := data["event"], dict):
            place = {"session": data.get("session", ""), "seq": data.get("seq", 0)}
            return data | {"event": EVENT_TYPES[inner["type"]].model_validate(inner | place)}
        return data


class RequirementAdded(Event):
    type: Literal["requirement_added"] = "requirement_added"
    kind: Literal["file", "command"]
    target: str
    # If not, it is a subgoal's check, which a model wrote. It counts as a step of the plan.
    by_user: bool = True


class RequirementWaived(Event):
    type: Literal["requirement_waived"] = "requirement_waived"
    kind: str
    target: str


class FallbackProposed(Event):
    """The run would end with `status`, unless another model takes over."""

    type: Literal["fallback_proposed"] = "fallback_proposed"
    model: str
    status: Status
    reason: str


class FallbackTaken(Event):
    type: Literal["fallback_taken"] = "fallback_taken"
    model: str


class Requirement(Record):
    kind: str
    target: str
    met: bool
    # The last four do not decide a run's status.
    state: Literal["met", "missing", "stale", "waived", "dropped", "untested", "predates"]
    source: Source
    detail: str = ""
    # The call whose result it rests on.
    call_id: str = ""

    @property
    def counts(self) -> bool:
        return self.state in ("met", "missing", "stale")


class Citation(Record):
    url: str
    supported: bool
    detail: str
    claim: str = ""
    quote: str = ""


class Proof(Record):
    """What the tests said of a change, by running on the old code and on the new. Each list names tests or checks."""

    # They failed on the old code, and pass on the new.
    shown_by: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    # New tests that fail, in a change of nothing but tests.
    added_failing: tuple[str, ...] = ()
    # They were changed, skipped or removed, and fail as they were.
    changed_tests: tuple[str, ...] = ()
    # Those of the changed tests that were failing at the start.
    bent: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    # What the tests miss, such as an input near their own on which only the new code crashes.
    faults: tuple[str, ...] = ()
    # By name: what a test that shows the change asserts, or why a test fails.
    details: dict[str, str] = Field(default_factory=dict)
    # The commands that ran, and how many tests are known to pass on the new code.
    checks: tuple[str, ...] = ()
    passing: int = 0
    # What could not be found out, such as after a timeout. With any of these a change is at best unproven.
    unknown: tuple[str, ...] = ()
    # What else a reader should know.
    notes: tuple[str, ...] = ()


class RunFinished(Event):
    type: Literal["run_finished"] = "run_finished"
    status: Status
    answer: str = ""
    requirements: tuple[Requirement, ...] = ()
    # Requirements that were set aside, each with its reason.
    excused: tuple[Requirement, ...] = ()
    changed: tuple[str, ...] = ()
    citations: tuple[Citation, ...] = ()
    # After a change to code.
    proof: Proof | None = None
    # The status is `answered` because code changed and nothing shows the change.
    unproven: bool = False
    # Why the run ended, where the status does not say it all.
    reason: str = ""


class LiveEvent(Event):
    """Shown as it happens, and not stored."""


class ModelStarted(LiveEvent):
    type: Literal["model_started"] = "model_started"
    # The reply will be guided mode's JSON, not words for the user.
    choosing: bool = False


class ModelReading(LiveEvent):
    """A local model is reading the part of a request that its server has not cached."""

    type: Literal["model_reading"] = "model_reading"
    tokens: int
    # As the server reports it. With None the server has said nothing, and `tokens` is an estimate.
    done: int | None = None
    # In tokens a second, as measured; 0 if it never was.
    speed: float = 0


class CompactionStarted(LiveEvent):
    type: Literal["compaction_started"] = "compaction_started"


class ReviewStarted(LiveEvent):
    type: Literal["review_started"] = "review_started"
    part: Literal["request", "finish"] = "finish"


class Delta(LiveEvent):
    type: Literal["delta"] = "delta"
    text: str
    thinking: bool = False


class CallProgress(LiveEvent):
    type: Literal["call_progress"] = "call_progress"
    call_id: str
    text: str


def spending(event: Event) -> ModelUsed | None:
    """The request that `event` stands for, a subagent's too."""
    inner = event.event if isinstance(event, SubagentEvent) else event
    return inner if isinstance(inner, ModelUsed) and inner.model else None


def _kinds(base: type[Event]) -> dict[str, type[Event]]:
    found = {} if (name := base.model_fields["type"]).is_required() else {name.default: base}
    for kind in base.__subclasses__():
        found |= _kinds(kind)
    return found


EVENT_TYPES = _kinds(Event)
