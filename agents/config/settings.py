"""Every setting, with its type, limits and default."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from ...tools.shell.settings import ShellSettings
from .keys import checked_keys

MAX_MODEL_NAME = 500
# After `embedded/`, the one name that is not a path.
BUILT_IN_MODEL = "qwen2.5-coder-1.5b"

GateMode = Literal["plan", "ask", "auto-edit", "yolo"]
_GrantedPath = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


def web_address(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL that starts with http:// or https://")
    return value.strip().rstrip("/")


def _zone_name(value: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValueError("it must name a zone such as Europe/Berlin") from None
    return value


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


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would read `true` as 1."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation not in (bool, bool | None):
            raise ValueError("it cannot be true or false")
        return value


class Tuning(Table):
    """What can be set for all models at once, or for one."""

    num_ctx: int | None = Field(default=None, ge=1024, le=100_000_000)
    temperature: float | None = Field(default=None, ge=0, le=2)
    tool_mode: Literal["auto", "native", "guided"] = "auto"
    keep_alive: Annotated[int | str, AfterValidator(_duration)] = "30m"
    request_timeout: float = Field(default=600, gt=0, le=86_400)


class ModelSettings(Tuning):
    max_output_tokens: int | None = Field(default=None, ge=1)
    # US dollars for a million tokens.
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)


class ProviderSettings(Table):
    base_url: Annotated[str, AfterValidator(web_address)]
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


class Settings(Tuning, ShellSettings):
    model: str | None = Field(default=None, max_length=MAX_MODEL_NAME)
    fallback_model: str | None = Field(default=None, max_length=MAX_MODEL_NAME)
    local_only: bool = False
    max_calls: int = Field(default=100, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    max_time: float | None = Field(default=None, gt=0)
    verify: Annotated[str, Field(max_length=10_000), AfterValidator(_command)] = ""
    mode: GateMode = "ask"
    deny_commands: tuple[str, ...] = ()
    allow_commands: tuple[str, ...] = ()
    allow_paths: tuple[str, ...] = ()
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    log_level: Literal["debug", "info", "warning", "error", "off"] = "info"
    log_format: Literal["json", "text"] = "json"
    otel_endpoint: Annotated[str, AfterValidator(web_address)] | None = None
    theme: str = Field(default="", max_length=200)
    notify: Literal["bell", "desktop", "off"] = "bell"
    keys: Annotated[dict[str, str], AfterValidator(checked_keys)] = {}
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    models: dict[str, ModelSettings] = {}
    providers: dict[str, ProviderSettings] = {}
