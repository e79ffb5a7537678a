"""Every failure leaves as `{"error": {"type", "message"}}`."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ...agents.errors import AriesError, ConflictError, InUseError, NotFoundError, StoreError, UsageError
from ...agents.observers.logfile import report_bug
from ...tools.common.text import one_line
from ..output import tell

Kind = Literal[
    "bad_json",
    "unauthorized",
    "wrong_host",
    "walled_off",
    "not_found",
    "wrong_method",
    "too_slow",
    "conflict",
    "too_large",
    "invalid",
    "rate_limited",
    "busy",
    "internal",
    "run_failed",
    "model_unavailable",
    "store_unavailable",
    "stopping",
]
STATUSES: dict[Kind, int] = {
    "bad_json": 400,
    "unauthorized": 401,
    "wrong_host": 403,
    "walled_off": 403,
    "not_found": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "conflict": 409,
    "too_large": 413,
    "invalid": 422,
    "rate_limited": 429,
    "busy": 429,
    "internal": 500,
    "run_failed": 502,
    "model_unavailable": 503,
    "store_unavailable": 503,
    "stopping": 503,
}
# The most specific first.
_KINDS: tuple[tuple[type[AriesError], Kind], ...] = (
    (NotFoundError, "not_found"),
    (ConflictError, "conflict"),
    (InUseError, "conflict"),
    (StoreError, "store_unavailable"),
    (UsageError, "invalid"),
    (AriesError, "internal"),
)
_NOT_JSON = "The body is not valid JSON. Send one JSON object, in UTF-8."


class Fault(BaseModel):
    type: Kind
    message: str


class FailureBody(BaseModel):
    error: Fault


class RefusedError(AriesError):
    """A failure that only the server has."""

    def __init__(self, kind: Kind, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.kind, self.headers = kind, headers


def fault_of(error: Exception) -> Fault:
    match error:
        case RefusedError():
            return Fault(type=error.kind, message=str(error))
        case AriesError():
            return Fault(type=next(kind for base, kind in _KINDS if isinstance(error, base)), message=str(error))
        case RequestValidationError():
            return _invalid(error.errors()[0])
        case HTTPException(status_code=400):
            return Fault(type="bad_json", message=_NOT_JSON)
        case HTTPException(status_code=404):
            return Fault(type="not_found", message="There is no such route. /openapi.json lists them.")
        case HTTPException(status_code=405):
            return Fault(type="wrong_method", message="This route takes another method. /openapi.json says which.")
    tell(f"aries: {report_bug(error)}")
    return Fault(type="internal", message="Aries itself failed, which is a bug. The server's stderr has the cause.")


def response_to(error: Exception) -> Response:
    fault = fault_of(error)
    body = json.dumps({"error": fault.model_dump()})  # As ASCII, since a message may quote any input.
    return Response(body, STATUSES[fault.type], getattr(error, "headers", None), "application/json")


def described(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI document."""
    kinds = {status: [f"`{kind}`" for kind in STATUSES if STATUSES[kind] == status] for status in statuses}
    return {status: {"model": FailureBody, "description": " or ".join(names)} for status, names in kinds.items()}


def _invalid(problem: Mapping[str, Any]) -> Fault:
    if problem["type"] == "json_invalid":
        return Fault(type="bad_json", message=_NOT_JSON)
    place = one_line(".".join(map(str, problem["loc"][1:] or problem["loc"])), 80)
    return Fault(type="invalid", message=f"Wrong `{place}`: {problem['msg']}. /openapi.json has the shapes.")
