"""Keeping to a service's rate, and trying again: after a wait that doubles each time, or as long as the server asks."""

import asyncio
import math
import random
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, TypeVar

from .errors import ToolError

if TYPE_CHECKING:
    from tenacity import RetryCallState

FIRST_WAIT_SECONDS = 0.5
ATTEMPTS = 3
# Rather than wait longer than this, a call fails and says when to come back.
MAX_WAIT_SECONDS = 20
# However long a service asks to be left alone, it is tried again after this.
MAX_REST_SECONDS = 3600
TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})

T = TypeVar("T")


@dataclass(frozen=True)
class Retry:
    """What one failure allows."""

    # In all, the first one included.
    tries: int
    stated_wait: float = 0
    # Rather than wait longer than this, the caller is told when to come back.
    longest_wait: float = 120


class GaveUpError(Exception):
    """Its message is the last failure's, followed by the reason to stop."""

    def __init__(self, failure: BaseException, reason: str) -> None:
        super().__init__(f"{failure} {reason}".rstrip())
        self.failure = failure


async def with_retries(
    attempt: Callable[[], Awaitable[T]],
    retry_for: Callable[[BaseException], Retry | None],
    announce: Callable[[str, float], Awaitable[None]] | None = None,
) -> T:
    """A failure for which `retry_for` gives None is raised as it is. `announce` hears each other one, and the wait."""
    try:
        return await attempt()
    except Exception as failure:
        if retry_for(failure) is None:
            raise
        first = [failure]
    # Most runs meet no failure, and are spared the import.
    await to_thread(_import_tenacity)
    import tenacity

    def last(state: "RetryCallState") -> tuple[BaseException, Retry]:
        failure = state.outcome.exception() if state.outcome else None
        retry = retry_for(failure) if failure else None
        assert failure and retry
        return failure, retry

    def wait(state: "RetryCallState") -> float:
        failure, retry = last(state)
        if retry.stated_wait > retry.longest_wait:
            raise GaveUpError(failure, f"It asks for a wait of {retry.stated_wait:.0f} s.")
        if (tried := state.attempt_number) >= retry.tries:
            raise GaveUpError(failure, f"Gave up after {tried} tries." if tried > 1 else "")
        return max(retry.stated_wait, FIRST_WAIT_SECONDS * 2.0 ** (tried - 1) * random.uniform(1, 1.25))

    async def before_sleep(state: "RetryCallState") -> None:
        if announce:
            await announce(str(last(state)[0]), state.upcoming_sleep)

    async def awaited() -> T:
        if first:
            raise first.pop()
        return await attempt()

    retry = tenacity.retry_if_exception(lambda failure: retry_for(failure) is not None)
    retrying = tenacity.AsyncRetrying(retry=retry, wait=wait, before_sleep=before_sleep, sleep=asyncio.sleep)
    result: T = await retrying(awaited)
    return result


def _import_tenacity() -> None:
    import tenacity  # noqa: F401


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response's headers ask for; 0 if they ask for none that can be read."""
    for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(header, "")
        try:
            seconds = float(value) * scale
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return 0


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
        """Run `attempt` in its turn, and again after a TransientError."""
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
