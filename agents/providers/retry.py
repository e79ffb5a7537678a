import asyncio
import random
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

from .base import Listener
from .failures import Failure, ProviderError

T = TypeVar("T")

# A silent server has already cost a whole timeout.
ATTEMPTS = {Failure.PASSING: 5, Failure.SILENT: 2}
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 120


async def with_retries(attempt: Callable[[], Awaitable[T]], listener: Listener) -> T:
    """Repeat `attempt` after a passing failure, waiting twice as long each time, or as long as the server asks."""
    for tried in count(1):
        try:
            return await attempt()
        except ProviderError as error:
            if error.kind not in ATTEMPTS:
                raise
            if tried >= ATTEMPTS[error.kind]:
                raise ProviderError(error.kind, f"{error} Gave up after {tried} tries; try again later.") from None
            wait = max(error.retry_after or 0, FIRST_WAIT_SECONDS * 2 ** (tried - 1) * random.uniform(1, 1.25))
            if wait > MAX_WAIT_SECONDS:
                raise ProviderError(error.kind, f"{error} It asks for a wait of {wait:.0f} s; resume then.") from None
            await listener.retry(str(error), wait)
        await asyncio.sleep(wait)
    raise AssertionError("unreachable")
