"""What a live check found. It is also the saved file that the adapters' tests replay, so fields are only added."""

from typing import Any, Literal

from ...tools.contract import Record
from ..messages import Json, Usage
from ..providers.base import Reply, Request

Status = Literal["ok", "failed", "skipped"]
# The model did not do as asked; the provider objected to the request; Aries could not read the reply; or the account,
# the network or the server's load stood in the way.
Cause = Literal["", "model", "request", "reply", "service"]


class StepOutcome(Record):
    status: Status
    detail: str
    cause: Cause = ""


class Exchange(Record):
    """One HTTP request and its response."""

    method: str
    # Below the provider's base URL.
    path: str
    request_headers: dict[str, str]
    request_body: Any
    status: int
    response_headers: dict[str, str]
    # The body as it came, split at its line feeds.
    response_lines: list[str]

    @property
    def response_text(self) -> str:
        return "\n".join(self.response_lines)


class StepResult(Record):
    name: str
    outcome: StepOutcome
    seconds: float = 0
    request: Request | None = None
    reply: Reply | None = None
    exchanges: list[Exchange] = []  # noqa: RUF012


class Spending(Record):
    requests: int
    usage: Usage
    # In US dollars; None where the price is unknown.
    cost: float | None
    # Requests that were answered without a count of their tokens, and so are missing from the other figures.
    uncounted: int = 0


class LiveReport(Record):
    aries_exchanges: Literal[1] = 1
    version: str
    date: str
    model: str
    protocol: str
    address: str
    local: bool
    mode: str
    window: int
    settings: Json
    spent: Spending
    steps: list[StepResult]

    @property
    def failed(self) -> bool:
        return any(step.outcome.status == "failed" for step in self.steps)
