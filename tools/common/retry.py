"""The one policy for trying again: after a wait that doubles each time, or as long as the server asks."""

import asyncio
import math
import random
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")

FIRST_WAIT_SECONDS = 0.5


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
    tenacity = await to_thread(import_module, "tenacity")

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
