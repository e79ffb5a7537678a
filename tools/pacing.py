"""Keeping to a service's rate, and trying again when it falters. Every tool that calls a service shares this."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

from .contract import ToolError

T = TypeVar("T")

ATTEMPTS = 3
FIRST_WAIT_SECONDS = 0.5
# Rather than wait longer than this, a call fails and says when to come back.
MAX_WAIT_SECONDS = 20
PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class PassingError(ToolError):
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
        """Run `attempt` in its turn, and again after a PassingError, waiting twice as long each time."""
        bucket = self._buckets.setdefault(service, Bucket(per_minute, burst))
        tried = 0
        while True:
            if (wait := bucket.reserve(cost)) > MAX_WAIT_SECONDS:
                raise ToolError(f"{service} is at its rate limit for another {wait:.0f} s.")
            await asyncio.sleep(wait)
            try:
                return await attempt()
            except PassingError as error:
                tried += 1
                if error.retry_after:
                    bucket.rest(error.retry_after)
                if error.retry_after > MAX_WAIT_SECONDS:
                    raise ToolError(f"{error} It asks for a wait of {error.retry_after:.0f} s.") from None
                if tried >= attempts:
                    raise ToolError(f"{error} Gave up after {tried} tries." if tried > 1 else str(error)) from None
            await asyncio.sleep(FIRST_WAIT_SECONDS * 2 ** (tried - 1) * random.uniform(1, 1.25))


def retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, up to an hour; 0 if it cannot be read."""
    try:
        seconds = int(header) if header.strip().isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, TypeError, OverflowError):
        return 0
    return min(max(seconds, 0), 3600)
