"""Every setting, with its type, limits, default and description. docs/generate.py makes the reference from these."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...tools.common.settings import Table, WebAddress
from ...tools.daily.settings import DailySettings
from ...tools.mcp.settings import McpSettings, checked_servers
from ...tools.research.settings import ResearchSettings
from ...tools.shell.settings import ShellSettings
from .hooks import HookSettings
from .keys import checked_keys

MAX_MODEL_NAME = 500
# After `embedded/`, the one name that is not a path.
BUILT_IN_MODEL = "qwen2.5-coder-1.5b"

GateMode = Literal["plan", "ask", "auto-edit", "auto", "yolo"]
EDITING_MODES = ("auto-edit", "auto")
MODES = {
    "plan": "reads and searches, and can change nothing",
    "ask": "asks before writes and commands, unless a rule covers them or they only look",
    "auto-edit": "writes in the project unasked; commands still ask",
    "auto": "writes and runs sandboxed commands unasked; the network still asks",
    "yolo": "asks only to leave the sandbox or to send mail; hard denials still hold",
}
_ModelName = Annotated[str, Field(max_length=MAX_MODEL_NAME)]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Port = Annotated[int, Field(strict=True, ge=1, le=65_535)]
_Rule = Annotated[str, Field(min_length=1, max_length=1000)]
_GrantedPath = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
_AppriseUrl = Annotated[str, Field(max_length=4096, pattern=r"^[A-Za-z0-9]+://[^\x00-\x1f]*$")]


def _duration(value: int | str) -> int | str:
    """Ollama takes seconds as a number only, and a string only with a unit."""
    if isinstance(value, int) or re.fullmatch(r"-?[0-9]+", value):
        return int(value)
    if not re.fullmatch(r"-?([0-9]+(\.[0-9]+)?(ms|s|m|h))+", value):
        raise ValueError('it must be seconds, -1 for ever, or a time such as "30m"')
    return value


def _command(value: str) -> str:
    if value.isspace():
        raise ValueError("it is blank, and would always pass")
    return value


class Tuning(Table):
    """What can be set for all models at once, or for one."""

    num_ctx: int | None = Field(default=None, ge=1024, le=100_000_000, description="The context window, in tokens")
    temperature: float | None = Field(default=None, ge=0, le=2, description="The sampling temperature, from 0 to 2")
    effort: Literal["low", "medium", "high"] | None = Field(default=None, description="How hard the model thinks")
    tool_mode: Literal["auto", "native", "guided"] = Field(default="auto", description="How the model calls tools")
    keep_alive: Annotated[int | str, AfterValidator(_duration)] = Field(
        default="30m", description="How long Ollama keeps the model loaded; -1 is for ever"
    )
    request_timeout: float = Field(default=600, gt=0, le=86_400, description="Seconds of silence from the model")


class ModelSettings(Tuning):
    """One model's own table, which outranks the general keys."""

    rules: tuple[_Rule, ...] = Field(default=(), max_length=50, description="Up to 50 sentences for its prompt")
    max_output_tokens: int | None = Field(default=None, ge=1, description="The longest reply")
    input_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens")
    output_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens")


class ProviderSettings(Table):
    """An OpenAI-compatible server, or another address for a built-in provider."""

    base_url: WebAddress = Field(description="The server's address")
    api_key_env: _Variable | None = Field(default=None, description="The variable that holds its key")


class SandboxSettings(Table):
    """What a sandboxed command is granted."""

    enabled: bool | None = Field(default=None, description="Unset, it is on for Linux and off for macOS")
    ports: tuple[_Port, ...] = Field(default=(), max_length=100, description="Local ports that commands may reach")
    sockets: tuple[_GrantedPath, ...] = Field(default=(), description="Sockets that commands may reach")
    secrets: tuple[_GrantedPath, ...] = Field(default=(), description="Secret files that programs may read")


class MemorySettings(Table):
    """What is recalled, and when Aries dreams."""

    enabled: bool = Field(default=True, description="Whether Aries recalls, records and dreams")
    recall_tokens: int = Field(default=400, ge=0, le=100_000, description="The most that recall adds, besides pins")
    dream: Literal["local", "always", "never"] = Field(default="local", description="Which models dream unasked")
    idle_minutes: float = Field(default=10, gt=0, le=10_000, description="The wait before such a dream")
    embeddings: bool = Field(default=False, description="Also searches by meaning")
    episode_days: int = Field(default=90, ge=0, le=100_000, description="When an episode expires; 0 is never")


class MindSettings(Table):
    """Whether the inner state is shown, and what it may do to a run."""

    show: bool = Field(default=True, description="Shows the inner state")
    step_back: bool = Field(default=False, description="Frustration prompts a new plan")
    ask: bool = Field(default=False, description="Low confidence ends the run")
    compact: bool = Field(default=False, description="Fatigue compacts the conversation")


class GoalSettings(Table):
    """How workers run goals."""

    jobs: int | None = Field(default=None, ge=1, le=64, description="A worker's runs at once: 1 if local, else 4")
    replans: int = Field(default=2, ge=0, le=20, description="How often a failed goal is planned again")
    approval_hours: float = Field(default=24, gt=0, le=10_000, description="How long an approval waits")
    shared: str = Field(default="", max_length=4096, pattern=r"^(/[^\x00]*)?$", description="A folder on all machines")


class PeerSettings(Table):
    """Another agent, to which a goal can be delegated."""

    url: WebAddress = Field(description="The peer's address")
    token_env: _Variable | None = Field(default=None, description="The variable that holds its token")
    description: str = Field(default="", max_length=500, description="What the model is told about it")


class ServerSettings(Table):
    """What work that comes in over HTTP may use."""

    mail: bool = Field(default=False, description="Opens mail to HTTP callers")
    global_memory: bool = Field(default=False, description="Opens global memory to them")
    requests_per_minute: int = Field(default=600, ge=1, description="The rate limit")


class Settings(Tuning, ShellSettings, ResearchSettings, DailySettings):
    """A whole settings file."""

    model: _ModelName | None = Field(default=None, description="Unset, Aries takes the best local model")
    fallback_model: _ModelName | None = Field(default=None, description="Takes over a failing run")
    review_model: _ModelName | None = Field(default=None, description="Reviews in place of the run's own model")
    local_only: bool = Field(default=False, description="Refuses every cloud model")
    max_calls: int = Field(default=100, ge=1, description="A run's limit in tool calls")
    subagent_calls: int = Field(default=20, ge=2, description="A subagent's limit in tool calls")
    max_cost: float | None = Field(default=None, gt=0, description="A run's limit in US dollars")
    max_time: float | None = Field(default=None, gt=0, description="A run's limit in seconds of work")
    verify: Annotated[str, Field(max_length=10_000), AfterValidator(_command)] = Field(
        default="", description="The check to run after a change, in place of the tests that Aries finds"
    )
    setup: str = Field(default="", max_length=10_000, description="A command that prepares each of a goal's worktrees")
    mode: GateMode = Field(default="ask", description="What needs approval")
    language_servers: bool = Field(default=True, description="Whether the project's language server checks edits")
    deny_commands: tuple[str, ...] = Field(default=(), description="Permission rules that deny")
    allow_commands: tuple[str, ...] = Field(default=(), description="Permission rules that allow")
    allow_paths: tuple[str, ...] = Field(default=(), description="Other folders that count as the project")
    log_level: Literal["debug", "info", "warning", "error", "off"] = Field(default="info", description="What is logged")
    log_format: Literal["json", "text"] = Field(default="json", description="The log's format")
    otel_endpoint: WebAddress | None = Field(default=None, description="An OTLP/HTTP collector")
    theme: str = Field(default="", max_length=200, description="Outranks the last `/theme`")
    notify: Literal["bell", "desktop", "off"] = Field(default="bell", description="How the app alerts you")
    notify_urls: tuple[_AppriseUrl, ...] = Field(
        default=(), max_length=20, repr=False, description="Where reminders also go, in Apprise's notation"
    )
    keys: Annotated[dict[str, str], AfterValidator(checked_keys)] = Field(default={}, description="The app's keys")
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    mind: MindSettings = Field(default_factory=MindSettings)
    goals: GoalSettings = Field(default_factory=GoalSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    peers: dict[str, PeerSettings] = Field(default_factory=dict)
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    mcp: Annotated[dict[str, McpSettings], AfterValidator(checked_servers)] = Field(default_factory=dict)
    hooks: tuple[HookSettings, ...] = Field(default=(), max_length=100)
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
