"""Every setting, with its type, limits and default."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...tools.common.settings import Table, WebAddress
from ...tools.daily.settings import DailySettings
from ...tools.mcp.settings import McpSettings, checked_servers
from ...tools.research.settings import ResearchSettings
from ...tools.shell.settings import ShellSettings
from .keys import checked_keys

MAX_JOBS = 64


class GoalSettings(Table):
    # How many runs a worker has at once. Unset, it is one with a local model and four with a cloud's.
    jobs: int | None = Field(default=None, ge=1, le=MAX_JOBS)
    replans: int = Field(default=2, ge=0, le=20)
    approval_hours: float = Field(default=24, gt=0, le=10_000)
    # A folder that every worker's machine mounts at this path.
    shared: str = Field(default="", max_length=4096, pattern=r"^(/[^\x00]*)?$")


class PeerSettings(Table):
    url: WebAddress
    token_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    description: str = Field(default="", max_length=500)


class ServerSettings(Table):
    mail: bool = False
    global_memory: bool = False
    requests_per_minute: int = Field(default=600, ge=1)


MAX_MODEL_NAME = 500
# After `embedded/`, the one name that is not a path.
BUILT_IN_MODEL = "qwen2.5-coder-1.5b"

GateMode = Literal["plan", "ask", "auto-edit", "yolo"]
MODES = {
    "plan": "reads and searches, and can change nothing",
    "ask": "asks before every write and command that no rule covers",
    "auto-edit": "writes in the project unasked; commands still ask",
    "yolo": "asks only to leave the sandbox or to send mail; hard denials still hold",
}
_GrantedPath = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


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

    num_ctx: int | None = Field(default=None, ge=1024, le=100_000_000)
    temperature: float | None = Field(default=None, ge=0, le=2)
    effort: Literal["low", "medium", "high"] | None = None
    tool_mode: Literal["auto", "native", "guided"] = "auto"
    keep_alive: Annotated[int | str, AfterValidator(_duration)] = "30m"
    request_timeout: float = Field(default=600, gt=0, le=86_400)


class ModelSettings(Tuning):
    # Added to this model's prompt.
    rules: tuple[Annotated[str, Field(min_length=1, max_length=1000)], ...] = Field(default=(), max_length=50)
    max_output_tokens: int | None = Field(default=None, ge=1)
    # US dollars for a million tokens.
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)


class ProviderSettings(Table):
    base_url: WebAddress
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")


class SandboxSettings(Table):
    # Unset, it is on for Linux and off for macOS.
    enabled: bool | None = None
    ports: tuple[Annotated[int, Field(strict=True, ge=1, le=65_535)], ...] = Field(default=(), max_length=100)
    sockets: tuple[_GrantedPath, ...] = ()
    secrets: tuple[_GrantedPath, ...] = ()


class MemorySettings(Table):
    enabled: bool = True
    recall_tokens: int = Field(default=400, ge=0, le=100_000)
    # With which models Aries dreams unasked.
    dream: Literal["local", "always", "never"] = "local"
    idle_minutes: float = Field(default=10, gt=0, le=10_000)
    embeddings: bool = False
    episode_days: int = Field(default=90, ge=0, le=100_000)


class MindSettings(Table):
    show: bool = True
    step_back: bool = False
    ask: bool = False
    compact: bool = False


class Settings(Tuning, ShellSettings, ResearchSettings, DailySettings):
    model: str | None = Field(default=None, max_length=MAX_MODEL_NAME)
    fallback_model: str | None = Field(default=None, max_length=MAX_MODEL_NAME)
    review_model: str | None = Field(default=None, max_length=MAX_MODEL_NAME)
    local_only: bool = False
    max_calls: int = Field(default=100, ge=1)
    subagent_calls: int = Field(default=20, ge=2)
    max_cost: float | None = Field(default=None, gt=0)
    max_time: float | None = Field(default=None, gt=0)
    verify: Annotated[str, Field(max_length=10_000), AfterValidator(_command)] = ""
    mode: GateMode = "ask"
    deny_commands: tuple[str, ...] = ()
    allow_commands: tuple[str, ...] = ()
    allow_paths: tuple[str, ...] = ()
    log_level: Literal["debug", "info", "warning", "error", "off"] = "info"
    log_format: Literal["json", "text"] = "json"
    otel_endpoint: WebAddress | None = None
    theme: str = Field(default="", max_length=200)
    notify: Literal["bell", "desktop", "off"] = "bell"
    keys: Annotated[dict[str, str], AfterValidator(checked_keys)] = Field(default_factory=dict)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    mind: MindSettings = Field(default_factory=MindSettings)
    goals: GoalSettings = Field(default_factory=GoalSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    peers: dict[str, PeerSettings] = Field(default_factory=dict)
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    mcp: Annotated[dict[str, McpSettings], AfterValidator(checked_servers)] = Field(default_factory=dict)
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
