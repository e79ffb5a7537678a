"""Every provider's way of failing, sorted by what can be done about it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ...tools import ToolError
from ...tools.common.patterns import deferred
from ...tools.common.retry import retry_after
from ...tools.common.text import one_line
from ..errors import AriesError
from .endpoint import Endpoint

# Of an error, for what it says.
MAX_READ_CHARACTERS = 20_000
# What reading a reply of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Failure(Enum):
    PASSING = auto()
    RATE_LIMIT = auto()
    SILENT = auto()
    BAD_CALL = auto()
    NO_TOOLS = auto()
    NO_MEMORY = auto()
    OVERFLOW = auto()
    FINAL = auto()


class ProviderError(AriesError):
    def __init__(self, kind: Failure, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        # For an overflow: the window, if the server named it, and the message without its advice.
        self.window, self.fact = 0, message

    @classmethod
    def overflow(cls, detail: str, window: int = 0) -> "ProviderError":
        advice = "Resume with a larger --ctx or another model, or start a new session"
        fact = f"The conversation does not fit the model's window ({detail})."
        error = cls(Failure.OVERFLOW, f"{fact} {advice}.")
        error.window, error.fact = window, fact
        return error


# Services share no codes, so these are matched in the error's text.
_OVERFLOW = (
    "prompt is too long",
    "exceeds the context",
    "context_length_exceeded",
    "input token count",
    "maximum context length",
    "reduce the length",
    "exceeds the available context size",
    "exceed context limit",
    "exceed_context_size",
    "greater than the context length",
    "context length of only",
)
_STATED_WINDOW = deferred(
    r"(?:n_ctx\W{1,6}|context (?:length|size|window)(?: is| of only| of)? \(?|tokens allowed \(|\d(?: tokens)? > )"
    r"(\d{4,8})\b"
)
# One request is larger than the account may send in a minute.
_ABOVE_RATE = deferred(r"request too large.*?\blimit:? (\d+), requested")
# A field may have its unit in its name. A number that goes on with a dash or a colon is a date or a time of day.
_STATED_WAIT = deferred(
    r"(?:(?:retry|try again) (?:in|after) |retry_?(?:delay|after)(?:_?(ms|milli))?\w*\W+)(?!\d+[-:]\d)(\d[\w. ]{0,40})"
)
_DURATION = deferred(r"(^\d+(?:\.\d+)?(?=\.?$)|\d+(?:\.\d+)?(?= ?[smh])) ?(ms|milli|s|m|h|)")
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}
_NO_CREDIT = ("insufficient_quota", "credit balance", "credit_balance", "spend limit", "spend_limit", "usage limit")
_DAILY_QUOTA = ("per-day", "perday")
_NO_QUOTA = ("limit: 0,", "limit: 0\\n")
_BAD_KEY = ("authentication_error", "invalid_api_key", "api key not valid", "api_key_invalid", "valid api key")
_BAD_CALL = ("tool_use_failed", "error parsing tool call")
# The parsers of Ollama and llama.cpp, one for each family of models, fail with status 500 in their own words.
_PARSER_FAILED = deferred(
    r"xml syntax error|expected element type|failed to parse(?! grammar)|(?:invalid|incomplete|empty).{0,12} tool call"
    r"|empty (?:\w+ )?(?:function|argument) name|tool '[^']*' not found|is not declared|is missing for tool|arg_key"
    r"|glimmer (?:function|call|recipient)|\batem\b|invalid function call|invalid character '|unexpected end of json"
)
# The model's chat template objects, also with status 500.
_TEMPLATE_FAILED = ("jinja exception", "roles must alternate", "error rendering prompt")
_NO_TOOLS = ("does not support tools", "support tool use", "tools param requires", "enable-auto-tool-choice")
_NO_MEMORY = (
    "more system memory",
    "out of memory",
    "cudamalloc failed",
    "unable to allocate",
    "failed to allocate",
    "memory layout cannot be allocated",
    "resource limitations",
    "runner process has terminated",
)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "slow_down": 429,
}


class NotPulledError(ProviderError):
    """Ollama runs, but lacks the model."""


class BadRequestError(ProviderError):
    """The provider objects to something in the request."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(Failure.FINAL, message)
        self._said = said

    def names(self, field: str) -> bool:
        return re.search(rf"\b{re.escape(field)}\b", self._said) is not None


@dataclass(frozen=True)
class _Refusal:
    status: int
    # The provider's own sentence, and everything that it sent, in lower case.
    detail: str
    said: str

    def mentions(self, fragments: tuple[str, ...]) -> bool:
        return any(fragment in self.said for fragment in fragments)


def refusal(
    endpoint: Endpoint, model: str, status: int, body: Any, headers: Mapping[str, str] | None = None
) -> ProviderError:
    """The error for a failed response, or, with status 200, for a failure inside a stream."""
    error = _error_of(body)
    status = _status_within(error) if status == 200 else status
    detail = one_line(_detail_of(error) or str(body or "no reason given"), 400).rstrip(".")
    found, name = _Refusal(status, detail, json.dumps(error, default=str).lower()[:MAX_READ_CHARACTERS]), endpoint.name
    if known := _of_account(endpoint, found) or _of_request(endpoint, model, found):
        return known
    if status == 404:
        return ProviderError(Failure.FINAL, _not_found(endpoint, model, body, detail))
    if status in (408, 409, 429) or status >= 500:
        wait = retry_after(headers or {}) or _wait_in(found.said)
        kind = Failure.RATE_LIMIT if status == 429 else Failure.PASSING
        return ProviderError(kind, f"{name} failed ({status}: {detail}).", wait)
    message = f"{name} refused the request ({status}: {detail})."
    if status in (400, 413, 415, 422):
        return BadRequestError(message, found.said)
    remedy = f" Check what {endpoint.key_variable} may do." if status == 403 and endpoint.key_variable else ""
    return ProviderError(Failure.FINAL, message + remedy)


def _of_account(endpoint: Endpoint, found: _Refusal) -> ProviderError | None:
    name, detail = endpoint.name, found.detail
    if found.status == 401 or found.mentions(_BAD_KEY):
        remedy = f"Check {endpoint.key_variable}" if endpoint.key_variable else _how_to_log_in(endpoint)
        return ProviderError(Failure.FINAL, f"{name} refused the key ({detail}). {remedy}.")
    if found.status == 402 or found.mentions(_NO_CREDIT):
        return ProviderError(Failure.FINAL, f"The {name} account is out of credit ({detail}). Add some, or switch.")
    if found.status == 429 and found.mentions(_NO_QUOTA):
        return ProviderError(Failure.FINAL, f"The {name} account has no quota for this model ({detail}). Use another.")
    if found.status == 429 and found.mentions(_DAILY_QUOTA):
        return ProviderError(Failure.FINAL, f"Today's {name} quota is used up ({detail}). Resume later, or switch.")
    return None


def _of_request(endpoint: Endpoint, model: str, found: _Refusal) -> ProviderError | None:
    """A failure that the same request would meet again, whatever its status says."""
    name, detail = endpoint.name, found.detail
    if limit := _ABOVE_RATE.search(found.said):
        return ProviderError.overflow(detail, int(limit[1]))
    if found.status != 429 and found.mentions(_OVERFLOW):
        stated = _STATED_WINDOW.search(found.said)
        return ProviderError.overflow(detail, int(stated[1]) if stated else 0)
    if found.mentions(_NO_TOOLS):
        return ProviderError(Failure.NO_TOOLS, f"{name}: {detail}.")
    if found.mentions(_TEMPLATE_FAILED):
        return BadRequestError(f"The chat template of {model} refused the conversation ({detail}).", found.said)
    if endpoint.protocol == "ollama" and found.mentions(_NO_MEMORY):
        return ProviderError(Failure.NO_MEMORY, f"{model} will not load ({detail}). Free memory or use a smaller one.")
    runs_a_parser = endpoint.local or endpoint.protocol == "ollama"
    if found.mentions(_BAD_CALL) or (runs_a_parser and found.status == 500 and _PARSER_FAILED.search(found.said)):
        return ProviderError(Failure.BAD_CALL, f"{name}: {detail}.")
    return None


def unreachable(endpoint: Endpoint, cause: BaseException, *, by_proxy: bool) -> ProviderError:
    where = f"Cannot reach {endpoint.name} at {endpoint.address}"
    if isinstance(cause, ToolError):
        return ProviderError(Failure.FINAL, f"{where}. {cause}")
    if by_proxy:
        return ProviderError(Failure.PASSING, f"{where}: {cause}. Check it, and the proxy variables.")
    if endpoint.protocol == "ollama" and not endpoint.is_ollama_cloud:
        remedy = "Start it with `ollama serve` (install it from https://ollama.com), or set OLLAMA_HOST"
    else:
        remedy = "Start that server, or correct its base_url" if endpoint.local else "Check the network and the address"
    return ProviderError(Failure.FINAL if endpoint.local else Failure.PASSING, f"{where}. {remedy}.")


def silent(endpoint: Endpoint, seconds: float) -> ProviderError:
    message = f"{endpoint.name} timed out after {seconds:g} s of silence. Raise `request_timeout` if it is only slow."
    return ProviderError(Failure.SILENT, message)


def broken(endpoint: Endpoint, cause: BaseException) -> ProviderError:
    detail = one_line(str(cause) or type(cause).__name__, 200)
    return ProviderError(Failure.PASSING, f"The reply from {endpoint.name} broke off or made no sense ({detail}).")


def unusable(endpoint: Endpoint, cause: BaseException) -> ProviderError:
    detail = one_line(str(cause), 200).rstrip(".")
    return ProviderError(Failure.FINAL, f"Cannot set up a connection to {endpoint.name} ({detail}). Check its address.")


def _status_within(error: dict[str, Any]) -> int:
    """The status that an error inside a stream stands for."""
    for key in ("status_code", "code", "type"):
        if re.fullmatch(r"[45][0-9][0-9]", value := str(error.get(key))):
            return int(value)
        if value in _STATUS_OF_TYPE:
            return _STATUS_OF_TYPE[value]
    return 500


def _not_found(endpoint: Endpoint, model: str, body: Any, detail: str) -> str:
    if endpoint.protocol != "ollama":
        return f"{endpoint.name} has no model {model} ({detail}). Check its name and the base URL."
    if isinstance(body, dict):
        return f"ollama has no model {model} ({detail}). Run `ollama pull {model}`."
    # Ollama reports a missing model in JSON, and a wrong path in plain text.
    return f"Ollama's API is not at {endpoint.address} ({detail}). Check OLLAMA_HOST; it must not end in /v1 or /api."


def _how_to_log_in(endpoint: Endpoint) -> str:
    return "Run `ollama signin`" if endpoint.protocol == "ollama" else f"Set api_key_env in [providers.{endpoint.name}]"


def _error_of(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _error_of(body[0])
    if isinstance(body, dict):
        return _error_of(body["error"]) if body.get("error") else body
    return {"message": body}


def _detail_of(error: dict[str, Any]) -> str:
    """With the cause that OpenRouter passes on from the host behind it."""
    detail, metadata = str(error.get("message") or ""), error.get("metadata")
    if not isinstance(metadata, dict) or not (raw := metadata.get("raw")):
        return detail
    with suppress(*MALFORMED):
        raw = json.loads(raw)
    return ": ".join(
        filter(None, [detail, str(metadata.get("provider_name") or ""), str(_error_of(raw).get("message") or raw)])
    )


def _wait_in(said: str) -> float:
    """The longest that an error's body states, as "38s" in a field or as "try again in 1m4.5s" in its sentence."""
    stated = (_DURATION.findall(duration.partition(". ")[0] + unit) for unit, duration in _STATED_WAIT.findall(said))
    return max((sum(float(number) * _SECONDS_IN[unit] for number, unit in parts) for parts in stated), default=0)
