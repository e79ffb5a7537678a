"""Every provider's way of failing, sorted by what can be done about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from ...tools.text import one_line
from ..errors import AriesError
from .catalog import Endpoint

# What reading a reply of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
# What building a client raises for a bad proxy variable or certificate file.
MISCONFIGURED = (ValueError, ImportError, OSError)


class Failure(Enum):
    PASSING = auto()
    SILENT = auto()
    BAD_CALL = auto()
    NO_TOOLS = auto()
    NO_MEMORY = auto()
    OVERFLOW = auto()
    FINAL = auto()


class ProviderError(AriesError):
    def __init__(self, kind: Failure, message: str, retry_after: float | None = None) -> None:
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
_STATED_WINDOW = re.compile(
    r"(?:n_ctx\W{1,6}|context (?:length|size|window)(?: is| of only| of)? \(?|tokens allowed \(|\d(?: tokens)? > )"
    r"(\d{4,8})\b"
)
_NO_CREDIT = ("insufficient_quota", "credit balance", "credit_balance", "spend limit", "spend_limit", "usage limit")
_DAILY_QUOTA = ("per-day", "perday")
_BAD_KEY = ("authentication_error", "invalid_api_key", "api key not valid", "api_key_invalid", "valid api key")
_BAD_CALL = ("tool_use_failed", "error parsing tool call")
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
}


class BadRequestError(ProviderError):
    """The provider objects to something in the request."""


def refusal(
    endpoint: Endpoint, model: str, status: int, body: Any, headers: Mapping[str, str] | None = None
) -> ProviderError:
    """The error for a failed response, or, with status 200, for a failure inside a stream."""
    error = _error_of(body)
    status = _status_within(error) if status == 200 else status
    detail = one_line(str(error.get("message") or body or "no reason given"), 400).rstrip(".")
    said, name = json.dumps(error, default=str).lower(), endpoint.name

    def mentions(fragments: tuple[str, ...]) -> bool:
        return any(fragment in said for fragment in fragments)

    if status == 401 or mentions(_BAD_KEY):
        remedy = f"Check {endpoint.key_variable}" if endpoint.key_variable else _how_to_log_in(endpoint)
        return ProviderError(Failure.FINAL, f"{name} refused the key ({detail}). {remedy}.")
    if status == 402 or mentions(_NO_CREDIT):
        return ProviderError(Failure.FINAL, f"The {name} account is out of credit ({detail}). Add some, or switch.")
    if status == 429 and mentions(_DAILY_QUOTA):
        return ProviderError(Failure.FINAL, f"Today's {name} quota is used up ({detail}). Resume later, or switch.")
    if status != 429 and mentions(_OVERFLOW):
        stated = _STATED_WINDOW.search(said)
        return ProviderError.overflow(detail, int(stated[1]) if stated else 0)
    for kind, fragments in ((Failure.BAD_CALL, _BAD_CALL), (Failure.NO_TOOLS, _NO_TOOLS)):
        if mentions(fragments):
            return ProviderError(kind, f"{name}: {detail}.")
    if endpoint.protocol == "ollama" and mentions(_NO_MEMORY):
        return ProviderError(Failure.NO_MEMORY, f"{model} will not load ({detail}). Free memory or use a smaller one.")
    if status == 404:
        return ProviderError(Failure.FINAL, _not_found(endpoint, model, body, detail))
    if status in (408, 409, 429) or status >= 500:
        return ProviderError(Failure.PASSING, f"{name} failed ({status}: {detail}).", _retry_after(headers or {}))
    remedy = f" Check what {endpoint.key_variable} may do." if status == 403 and endpoint.key_variable else ""
    kind_of_error = BadRequestError if status in (400, 413, 415, 422) else ProviderError
    return kind_of_error(Failure.FINAL, f"{name} refused the request ({status}: {detail}).{remedy}")


def unreachable(endpoint: Endpoint) -> ProviderError:
    if endpoint.protocol == "ollama":
        remedy = "Start it with `ollama serve` (install it from https://ollama.com), or set OLLAMA_HOST"
    else:
        remedy = "Start that server, or correct its base_url" if endpoint.local else "Check the network and the address"
    kind = Failure.FINAL if endpoint.local else Failure.PASSING
    return ProviderError(kind, f"Cannot reach {endpoint.name} at {endpoint.address}. {remedy}.")


def silent(endpoint: Endpoint, seconds: float) -> ProviderError:
    message = f"{endpoint.name} timed out after {seconds:g} s of silence. Raise `request_timeout` if it is only slow."
    return ProviderError(Failure.SILENT, message)


def broken(endpoint: Endpoint, cause: BaseException) -> ProviderError:
    detail = one_line(str(cause) or type(cause).__name__, 200)
    return ProviderError(Failure.PASSING, f"The reply from {endpoint.name} broke off or made no sense ({detail}).")


def unusable(endpoint: Endpoint, cause: BaseException) -> ProviderError:
    detail = one_line(str(cause), 200).rstrip(".")
    remedy = "Check its address, SSL_CERT_FILE and the proxy variables"
    return ProviderError(Failure.FINAL, f"Cannot set up a connection to {endpoint.name} ({detail}). {remedy}.")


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


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if not (value := headers.get(header)):
            continue
        try:
            seconds = float(value) * scale
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except ValueError:
                continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
