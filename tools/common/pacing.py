"""Keeping to a service's rate, and trying again when it falters. Every tool that calls a service shares this."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .errors import ToolError
from .retry import GaveUpError, Retry, with_retries

T = TypeVar("T")

ATTEMPTS = 3
# Rather than wait longer than this, a call fails and says when to come back.
MAX_WAIT_SECONDS = 20
# However long a service asks to be left alone, it is tried again after this.
MAX_REST_SECONDS = 3600
PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class TransientError(ToolError):
    """A failure that may be gone in a moment. Raise it only where a repeat can do no harm."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Bucket:
    """A token bucket. A caller reserves its tokens before it waits, so callers are served in order."""

    def __init__(self, per_minute: float, burst: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._burst, self._clock = per_minute / 60, burst, clock
        self._tokens, self._filled = burst, clock()

    def reserve(self, cost: float = 1) -> float:
        """How many seconds to wait. Nothing is reserved if that is more than MAX_WAIT_SECONDS."""
        self._fill()
        wait = max(min(cost, self._burst) - self._tokens, 0) / self._rate
        self._tokens -= cost if wait <= MAX_WAIT_SECONDS else 0
        return wait

    def rest(self, seconds: float) -> None:
        """Give out nothing for that long, because the service has asked for it."""
        self._fill()
        self._tokens = min(self._tokens, min(self._burst, 1) - seconds * self._rate)

    def _fill(self) -> None:
        now = self._clock()
        self._tokens, self._filled = min(self._tokens + (now - self._filled) * self._rate, self._burst), now


class Pacer:
    """One bucket for each service."""

    def __init__(self) -> None:
        self._buckets: dict[str, Bucket] = {}

    async def call(
        self,
        service: str,
        attempt: Callable[[], Awaitable[T]],
        *,
        per_minute: float,
        burst: float = 1,
        cost: float = 1,
        attempts: int = ATTEMPTS,
    ) -> T:
        """Run `attempt` in its turn, and again after a PassingError."""
        bucket = self._buckets.setdefault(service, Bucket(per_minute, burst))

        async def in_turn() -> T:
            if (wait := bucket.reserve(cost)) > MAX_WAIT_SECONDS:
                raise ToolError(f"{service} is at its rate limit for another {wait:.0f} s.")
            await asyncio.sleep(wait)
            try:
                return await attempt()
            except TransientError as error:
                if error.retry_after:
                    bucket.rest(min(error.retry_after, MAX_REST_SECONDS))
                raise

        def retry_for(error: BaseException) -> Retry | None:
            return Retry(attempts, error.retry_after, MAX_WAIT_SECONDS) if isinstance(error, TransientError) else None

        try:
            return await with_retries(in_turn, retry_for)
        except GaveUpError as error:
            raise ToolError(str(error)) from None
